// swift-tools-version: 6.3

import PackageDescription

let consoleFiles: [String] = [
    "index.html", "style.css", "main.js", "api.js", "dom.js", "records.js", "query.js", "fetch.js", "changes.js",
    "history.js", "timeline.js", "find.js", "sharing.js",
]

let package: Package = Package(
    name: "ZoneLog",
    platforms: [.macOS(.v15), .iOS(.v18)],
    products: [
        .library(name: "ZoneLog", targets: ["ZoneLog"]),
        .library(name: "ZoneLogModel", targets: ["ZoneLogModel"]),
        .library(name: "ZoneLogWeb", targets: ["ZoneLogWeb"]),
        .library(name: "ZoneLogClient", targets: ["ZoneLogClient"]),
        .library(name: "ZoneLogReplica", targets: ["ZoneLogReplica"]),
        .library(name: "ZoneLogPostgres", targets: ["ZoneLogPostgres"]),
        .executable(name: "zonelog", targets: ["ZoneLogCLI"]),
    ],
    traits: [
        .trait(name: "Benchmarks", description: "Builds zonelog-bench, which links RocksDB."),
        .trait(name: "Fuzzing", description: "Builds zonelog-fuzz, which needs libFuzzer."),
    ],
    targets: [
        .systemLibrary(name: "CLMDB", pkgConfig: "lmdb", providers: [.apt(["liblmdb-dev"]), .brew(["lmdb"])]),
        .systemLibrary(name: "CSync"),
        .target(name: "CProcessor"),
        .target(name: "ZoneLogBytes", dependencies: ["CProcessor"]),
        .target(name: "ZoneLogStorage", dependencies: ["CLMDB", "CSync", "ZoneLogBytes"]),
        .target(name: "ZoneLogModel", dependencies: ["ZoneLogBytes"]),
        .target(name: "ZoneLogCommit", dependencies: ["ZoneLogModel"]),
        .target(name: "ZoneLogState", dependencies: ["ZoneLogCommit", "ZoneLogStorage"]),
        .target(name: "ZoneLogFiles", dependencies: ["CSync", "ZoneLogBytes", "ZoneLogModel"]),
        .target(name: "ZoneLogEngine", dependencies: ["ZoneLogFiles", "ZoneLogState"]),
        .target(name: "ZoneLogWire", dependencies: ["ZoneLogBytes", "ZoneLogModel"]),
        .target(name: "ZoneLogExport", dependencies: ["ZoneLogEngine", "ZoneLogFiles", "ZoneLogWire"]),
        .target(name: "ZoneLog", dependencies: ["ZoneLogEngine", "ZoneLogExport"]),
        .target(
            name: "ZoneLogWeb", dependencies: ["ZoneLog", "ZoneLogBytes", "ZoneLogWire"],
            resources: consoleFiles.map { .embedInCode("Console/Files/" + $0) }
                + [.embedInCode("OpenAPI/openapi.json")]),
        .systemLibrary(name: "CSQLite", providers: [.apt(["libsqlite3-dev"])]),
        .target(
            name: "ZoneLogClient",
            dependencies: ["CSQLite", "ZoneLogBytes", "ZoneLogFiles", "ZoneLogModel", "ZoneLogWire"]),
        .target(
            name: "ZoneLogReplica",
            dependencies: ["ZoneLog", "ZoneLogBytes", "ZoneLogClient", "ZoneLogFiles", "ZoneLogStorage", "ZoneLogWire"]),
        .systemLibrary(
            name: "CMicroHTTPD", pkgConfig: "libmicrohttpd",
            providers: [.apt(["libmicrohttpd-dev"]), .brew(["libmicrohttpd"])]),
        .systemLibrary(
            name: "CGnuTLS", pkgConfig: "gnutls", providers: [.apt(["libgnutls28-dev"]), .brew(["gnutls"])]),
        .systemLibrary(
            name: "CCurl", pkgConfig: "libcurl", providers: [.apt(["libcurl4-openssl-dev"]), .brew(["curl"])]),
        .target(name: "ZoneLogBindings", dependencies: ["CGnuTLS", "CCurl", "ZoneLogBytes", "ZoneLogModel"]),
        .target(
            name: "ZoneLogHTTP",
            dependencies: ["CMicroHTTPD", "ZoneLog", "ZoneLogBindings", "ZoneLogBytes", "ZoneLogWeb", "ZoneLogWire"]),
        .systemLibrary(name: "CPostgres", pkgConfig: "libpq", providers: [.apt(["libpq-dev"]), .brew(["libpq"])]),
        .target(
            name: "ZoneLogPostgres",
            dependencies: ["CPostgres", "ZoneLog", "ZoneLogBindings", "ZoneLogBytes", "ZoneLogCommit"]),
        .executableTarget(
            name: "ZoneLogCLI",
            dependencies: ["ZoneLog", "ZoneLogHTTP", "ZoneLogPostgres", "ZoneLogReplica", "ZoneLogWire"]),
        .systemLibrary(name: "CHeap", path: "Benchmarks/CHeap"),

        .systemLibrary(name: "CRocksDB", path: "Benchmarks/CRocksDB"),
        .executableTarget(
            name: "zonelog-bench",
            dependencies: [
                "ZoneLog", "ZoneLogBytes", "ZoneLogReplica", "CLMDB", "CHeap",
                "CSQLite",
                .target(name: "CRocksDB", condition: .when(traits: ["Benchmarks"])),
            ],
            path: "Benchmarks/ZoneLogBenchmarks"),
        .systemLibrary(name: "CFuzzer", path: "Tests/Fuzz/CFuzzer"),
        .executableTarget(
            name: "zonelog-fuzz",
            dependencies: [
                "CFuzzer", "ZoneLog", "ZoneLogBytes", "ZoneLogClient", "ZoneLogHTTP", "ZoneLogStorage", "ZoneLogWeb",
                "ZoneLogWire",
            ],
            path: "Tests/Fuzz/Driver"),
        .executableTarget(name: "zonelog-test-device", dependencies: ["ZoneLogClient"], path: "Tests/Faults/Device"),
        .testTarget(
            name: "ZoneLogTests",
            dependencies: [
                "ZoneLog", "ZoneLogBytes", "ZoneLogStorage", "ZoneLogWire", "ZoneLogWeb", "ZoneLogHTTP",
                "ZoneLogReplica", "ZoneLogPostgres", "ZoneLogCLI",
            ]),
    ],
    swiftLanguageModes: [.v6]
)
