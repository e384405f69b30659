import Foundation
import Testing
import ZoneLogWeb

extension SampleDraft {
    func writeShares() async throws {
        let family = try await ann.createZone(named: "Family")
        try await family.modify(saving: [
            note("trip"), note("hotel", parent: "trip"), note("recipes"), note("ended"), note("web"), note("unshared"),
            note("map", parent: "trip", ["file": asset("A shared asset")]),
        ])
        let trip = try await family.share("trip")
        try await admit("bo", to: trip, of: family, permission: .readWrite)
        try await family.invite("cy", to: trip, permission: .readOnly)

        let recipes = try await family.setLinkPermission(.readOnly, of: family.share("recipes"))
        _ = try await store.sharedDatabase(for: "dee").acceptShare(link: recipes.link)
        // Dee loses one share of the zone and keeps another.
        try await admit("dee", to: trip, of: family, permission: .readOnly)
        try await family.remove("dee", from: trip)

        let ended = try await family.share("ended")
        try await admit("cy", to: ended, of: family, permission: .readOnly)
        try saved.keep(store.sharedDatabase(for: "cy").currentToken(), as: "shared-database")
        try await family.stopSharing(ended)
        try await shareFromTheWeb()

        let team = try await store.privateDatabase(for: "bo").createZone(named: "Team")
        try await team.save(note("plan", ["text": "Bo's"]))
        try await admit("ann", to: team.share(), of: team, permission: .readWrite)
    }

    private func admit(_ user: String, to share: Share, of zone: Zone, permission: Share.Permission) async throws {
        try await zone.invite(user, to: share, permission: permission)
        _ = try await store.sharedDatabase(for: user).acceptShare(link: share.link)
    }

    private func shareFromTheWeb() async throws {
        let body = """
            {"zoneID": {"zoneName": "Family"}, "operations": [{"operationType": "create", "record": {
                "recordType": "cloudkit.share", "recordName": "web-share", "forRecord": {"recordName": "web"},
                "publicPermission": "READ_WRITE", "fields": {"cloudkit.title": {"value": "From the web"}}}}]}
            """
        let request = WebRequest(
            method: "POST", target: "/database/1/iCloud.test/development/private/records/modify",
            headers: ["host": "test"], body: WebBody(Data(body.utf8)))
        let response = await WebHandler(store: store).respond(to: request, from: .user("ann"))
        try #require(response.status == 200)
    }
}
