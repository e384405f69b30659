// swift-tools-version: 6.3

import PackageDescription

let package: Package = Package(
    name: "Chat",
    platforms: [.macOS(.v15)],
    dependencies: [.package(name: "zonelog", path: "../..")],
    targets: [
        .executableTarget(
            name: "Chat", dependencies: [.product(name: "ZoneLogClient", package: "zonelog")], path: "Sources")
    ]
)
