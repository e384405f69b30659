import Foundation
import Testing

/// The compiler stops a module from importing one above it. SwiftPM lets it reach any below, so this holds that line.
struct LayerTests {
    static let mayImport: [String: Set<String>] = [
        "Bytes": [], "Storage": ["Bytes"], "Model": ["Bytes"], "Commit": ["Bytes", "Model"],
        "Wire": ["Bytes", "Model"],
        "State": ["Bytes", "Model", "Storage", "Commit"],
        "Engine": ["Bytes", "Model", "Files", "Storage", "Commit", "State"],
        "Export": ["Bytes", "Model", "Files", "Commit", "Engine", "Wire"], "": ["Model", "Engine", "Export"],
        "Web": ["", "Bytes", "Model", "Wire"], "Bindings": ["Bytes", "Model"],
        "HTTP": ["", "Bytes", "Model", "Wire", "Web", "Bindings"],
        "Postgres": ["", "Bytes", "Model", "Commit", "Bindings"],
        "CLI": ["", "Bytes", "Model", "Wire", "Web", "HTTP", "Bindings", "Postgres", "Replica"],
        "Files": ["Bytes", "Model"], "Client": ["Bytes", "Model", "Files", "Wire"],
        "Replica": ["", "Bytes", "Client", "Files", "Storage", "Wire"],
    ]

    @Test func eachModuleImportsOnlyWhatItMay() throws {
        let modules = try FileManager.default.contentsOfDirectory(atPath: repository.path + "/Sources")
        for module in modules.filter({ $0.hasPrefix("ZoneLog") }).map({ String($0.dropFirst(7)) }) {
            let imported = Set(
                try code(of: module).flatMap { $0.matches(of: /import ZoneLog(\w*)/).map { String($0.1) } })
            #expect(imported.subtracting(try #require(Self.mayImport[module])) == [], "ZoneLog\(module)")
        }
    }

    @Test(arguments: [
        ("Engine", ["WriteTransaction", "Environment(path"]), ("Commit", ["Date()", ".random", "FileManager"]),
        ("State", ["Date()", ".random", "ContinuousClock", "SuspendingClock"]),
    ])
    func aLayerLeavesAloneWhatIsNotItsJob(module: String, words: [String]) throws {
        let files = try code(of: module)
        #expect(files.count > 5 && words.filter { word in files.contains { $0.contains(word) } } == [])
    }

    private func code(of module: String) throws -> [String] {
        let folder = repository.path + "/Sources/ZoneLog" + module
        return try FileManager.default.subpathsOfDirectory(atPath: folder).filter { $0.hasSuffix(".swift") }
            .map { try String(contentsOfFile: folder + "/" + $0, encoding: .utf8) }
    }
}
