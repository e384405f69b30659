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
    targets: [
        .systemLibrary(name: "CLMDB", pkgConfig: "lmdb", providers: [.apt(["liblmdb-dev"]), .brew(["lmdb"])]),
        .target(name: "ZoneLogBytes"),
        .target(name: "ZoneLogStorage", dependencies: ["CLMDB", "ZoneLogBytes"]),
        .target(name: "ZoneLogModel", dependencies: ["ZoneLogBytes"]),
        .target(name: "ZoneLog", dependencies: ["ZoneLogBytes", "ZoneLogStorage", "ZoneLogModel"]),
        .target(name: "ZoneLogWire", dependencies: ["ZoneLogBytes", "ZoneLogModel"]),
        .executableTarget(name: "ZoneLogCLI", dependencies: ["ZoneLog", "ZoneLogWire"]),
        .testTarget(
            name: "ZoneLogTests",
            dependencies: ["ZoneLog", "ZoneLogBytes", "ZoneLogStorage", "ZoneLogWire", "ZoneLogCLI"]),
    ],
    swiftLanguageModes: [.v6]
)
