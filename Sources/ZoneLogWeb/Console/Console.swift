import Foundation

/// The console's files, which are built into the binary. They hold no data, so they need no credential.
enum Console {
    private static let files: [String: [UInt8]] = [
        "index.html": PackageResources.index_html,
        "style.css": PackageResources.style_css,
        "main.js": PackageResources.main_js,
        "api.js": PackageResources.api_js,
        "dom.js": PackageResources.dom_js,
        "records.js": PackageResources.records_js,
        "query.js": PackageResources.query_js,
        "fetch.js": PackageResources.fetch_js,
        "changes.js": PackageResources.changes_js,
        "history.js": PackageResources.history_js,
        "timeline.js": PackageResources.timeline_js,
        "find.js": PackageResources.find_js,
        "sharing.js": PackageResources.sharing_js,
    ]

    private static let types: [Substring?: String] = ["html": "text/html", "css": "text/css", "js": "text/javascript"]

    private static let policy: String = """
        default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; \
        base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'
        """

    /// The page's links are relative, so it has to be reached with a slash at the end.
    static let redirection: Endpoint = Endpoint("console") { _ in
        var response = WebResponse(status: 302, text: "")
        response.headers["Location"] = "console/"
        return response
    }

    static func file(named name: String) -> Endpoint? {
        guard let bytes = files[name], let type = types[name.split(separator: ".").last] else { return nil }
        return Endpoint("console") { _ in
            var response = WebResponse(type: type + "; charset=UTF-8", body: WebBody(Data(bytes)))
            response.headers["Content-Security-Policy"] = policy
            response.headers["Referrer-Policy"] = "no-referrer"
            return response
        }
    }
}
