import Foundation

/// The description of the routes, which is built into the binary. It holds no data, so it needs no credential.
enum OpenAPI {
    private static let bytes: Data = Data(PackageResources.openapi_json)

    static let document: Endpoint = Endpoint("openapi") { _ in
        WebResponse(type: WebResponse.jsonType, body: WebBody(bytes))
    }
}
