// swift-tools-version: 6.3

import PackageDescription

let package: Package = Package(
    name: "ZoneLog",
    platforms: [.macOS(.v15)],
    products: [
        .library(name: "ZoneLog", targets: ["ZoneLog"]),
        .library(name: "ZoneLogModel", targets: ["ZoneLogModel"]),
        .executable(name: "zonelog", targets: ["ZoneLogCLI"]),
    ],
    traits: [.trait(name: "Benchmarks", description: "Builds zonelog-bench, which links SQLite.")],
    targets: [
        .systemLibrary(name: "CLMDB", pkgConfig: "lmdb", providers: [.apt(["liblmdb-dev"]), .brew(["lmdb"])]),
        .target(name: "CProcessor"),
        .target(name: "ZoneLogBytes", dependencies: ["CProcessor"]),
        .target(name: "ZoneLogStorage", dependencies: ["CLMDB", "ZoneLogBytes"]),
        .target(name: "ZoneLogModel", dependencies: ["ZoneLogBytes"]),
        .target(name: "ZoneLog", dependencies: ["ZoneLogBytes", "ZoneLogStorage", "ZoneLogModel", "ZoneLogWire"]),
        .target(name: "ZoneLogWire", dependencies: ["ZoneLogBytes", "ZoneLogModel"]),
        .executableTarget(name: "ZoneLogCLI", dependencies: ["ZoneLog", "ZoneLogWire"]),
        .systemLibrary(name: "CHeap", path: "Benchmarks/CHeap"),
        .systemLibrary(name: "CSQLite", path: "Benchmarks/CSQLite"),
        .executableTarget(
            name: "zonelog-bench",
            dependencies: [
                "ZoneLog", "ZoneLogBytes", "CLMDB", "CHeap",
                .target(name: "CSQLite", condition: .when(traits: ["Benchmarks"])),
            ],
            path: "Benchmarks/ZoneLogBenchmarks"),
        .testTarget(
            name: "ZoneLogTests",
            dependencies: ["ZoneLog", "ZoneLogBytes", "ZoneLogStorage", "ZoneLogWire", "ZoneLogCLI"]),
    ],
    swiftLanguageModes: [.v6]
)
