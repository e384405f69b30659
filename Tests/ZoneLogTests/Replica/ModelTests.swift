import Foundation
import Testing
import ZoneLogReplica

struct Message: RecordModel, Equatable {
    var id: Record.ID
    var parent: Record.ID?
    var text: String
    var likes: Int = 0
    var subject: String?
}

struct ModelTests {
    private struct Everything: RecordModel, Equatable {
        enum Mood: String, Codable { case glad, sad }
        enum Level: Int, Codable {
            case low = 1
            case high
        }
        struct Style: Codable, Equatable { var bold: Bool, size: Double }
        static let recordType = "Thing"

        var id: Record.ID = "all"
        var (flag, small, ratio, whole) = (true, UInt8(7), Float(0.1), 2.0)
        var (when, bytes, place) = (
            Date(timeIntervalSinceReferenceDate: 1 / 3), Data([0, 255]), Location(latitude: 1, longitude: 2)
        )
        var (owner, friend) = (Reference(to: "o", action: .deleteSelf), Record.ID("f"))
        var (mood, level, link, uuid) = (Mood.glad, Level.high, URL(filePath: "/a b"), UUID())
        var (tags, moods, none, grid, gaps) = (Set(["b", "a", "c"]), [Mood.sad], [Int](), [[1], [2]], [1, nil])
        var (style, counts) = (Style(bold: true, size: 1.5), ["a": 1])
        var absent: String?
    }

    @Test func eachKindOfPropertyComesBackAndCanBeQueried() async throws {
        let (fixture, model) = (try await Fixture(), Everything())
        #expect(try await fixture.zone.save(model) == model)
        let record = try fixture.zone.record(for: "all")
        let expected: [String: Value] = [
            "flag": 1, "whole": 2.0, "mood": "glad", "level": 2, "tags": ["a", "b", "c"], "moods": ["sad"],
            "friend": .reference(to: "f"),
            "uuid": .string(model.uuid.uuidString), "style": #"{"bold":true,"size":1.5}"#, "grid": "[[1],[2]]",
        ]
        #expect(
            record.fields.filter { expected[$0.key] != nil } == expected && record["absent"] == nil
                && record["id"] == nil)
        #expect(try fixture.zone.models(Everything.self, where: .equal("mood", "glad")).map(\.id) == ["all"])
        #expect(try fixture.store.privateDatabase(for: "ann").models(Everything.self).map(\.id) == ["all"])
        #expect(try !fixture.zone.model(Everything.self, for: "all").record(updating: record).isEdited)
    }

    @Test func aSaveWritesOnlyWhatChangedSinceTheRead() async throws {
        let rig = try await Rig(.inProcess)
        let server = rig.store.chats
        try await server.modify(
            saving: ["a", "b"].map {
                note($0, type: "Message", ["text": "Hi", "likes": 0, "subject": "x", "newer": 1])
            })
        let phone = try rig.device("phone").replica
        try await phone.sync()
        var (local, remote) = (try phone.chats.model(Message.self, for: "a"), try server.model(Message.self, for: "b"))
        try await server.modify([.update("a", .increment("likes")), .update("b", .increment("likes"))])
        try await phone.sync()
        (local.subject, remote.subject) = (nil, nil)
        for text in ["Edited", "Hi"] {
            (local.text, remote.text) = (text, text)
            #expect(try await phone.chats.save(local).likes == 1)
            #expect(try await server.save(remote).likes == 1)
            try await phone.sync()
            #expect(
                try await server.sortedRecords().allSatisfy {
                    $0.fields == ["text": .string(text), "likes": 1, "newer": 1]
                })
        }
        try await server.modify(deleting: ["a", "b"])
        try await phone.sync()
        await expectError(.unknownItem) { [local] in try await phone.chats.save(local) }
        await expectError(.unknownItem) { [remote] in try await server.save(remote) }
    }

    @Test func aRecordThatDoesNotFitIsReportedAndHidesNoOther() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(Message(id: "good", text: "Hi"))
        try await fixture.zone.save(Message(id: "reply", parent: "good", text: "Ho"))
        try await fixture.zone.save(note("bad", type: "Message", ["text": "Hi"]))
        let results = try fixture.zone.models(Message.self)
        #expect(results.map(\.parent) == [nil, "good"] && results.failures.map(\.recordID) == ["bad"])
        #expect(results.failures.first?.message.contains("no field likes") == true)
    }

    @Test func aModelThatIsNotFlatOrDoesNotFitIsRefused() async throws {
        struct Bare: RecordModel {
            var id: Record.ID { "a" }
            init() {}
            init(from decoder: any Decoder) throws { _ = try decoder.singleValueContainer() }
            func encode(to encoder: any Encoder) throws { try "text".encode(to: encoder) }
        }
        struct Huge: RecordModel { var (id, number) = (Record.ID("a"), UInt64.max) }
        await expectError(.invalidArguments, mentioning: "by key") { try Bare().record(updating: nil) }
        await expectError(.invalidArguments, mentioning: "by key") { try Bare(note("a", type: "Bare")) }
        await expectError(.invalidArguments, mentioning: "number") { try Huge().record(updating: nil) }
        await expectError(.invalidArguments, mentioning: "type Note") { try Message(note("a")) }
    }

    @Test func anOptionalThatIsCodedByHandIsItsValueOrNoField() throws {
        struct Flag: RecordModel {
            var id: Record.ID = "a"
            var isSet: Bool?
            var name: String?
            enum CodingKeys: CodingKey { case id, isSet, name }

            init(isSet: Bool?) { self.isSet = isSet }
            init(from decoder: any Decoder) throws {
                let keyed = try decoder.container(keyedBy: CodingKeys.self)
                (isSet, name) = try (
                    keyed.decode(Bool?.self, forKey: .isSet), keyed.decode(String?.self, forKey: .name)
                )
            }
            func encode(to encoder: any Encoder) throws {
                var keyed = encoder.container(keyedBy: CodingKeys.self)
                try keyed.encode(isSet, forKey: .isSet)
                try keyed.encode(name, forKey: .name)
            }
        }
        var record = try Flag(isSet: true).record(updating: nil)
        #expect(try record.fields == ["isSet": .bool(true)] && Flag(record).isSet == true && Flag(record).name == nil)
        #expect(QueryResults([record]).decoded(as: Flag.self).count == 1)
        record["name"] = 1
        #expect(throws: ZoneLogError.self) { try Flag(record) }
        #expect(throws: DecodingError.self) {
            try JSONDecoder().decode(Reference.Action.self, from: Data(#"{"code":3}"#.utf8))
        }
    }

    @Test func nestedValuesAndDecimalsAreKeptOrRefused() throws {
        struct Group: Codable { var members: Set<Int> }
        struct Order: RecordModel {
            var id: Record.ID = "a"
            var prices: [Decimal] = [10, Decimal(string: "12345678901234567.89")!]
            var group: Group? = Group(members: Set(0..<30))
            var title = "Old"
        }
        let record = try Order().record(updating: nil)
        let stored = try Record(
            StoredRecord(
                id: record.id, type: record.type, parent: nil, tag: 1, created: Stamp(time: day(0), user: "ann"),
                modified: Stamp(time: day(0), user: "ann"),
                fields: EncodedFields.encode(sorted: record.edits.fields.sorted { $0.key < $1.key })))
        var order = try Order(stored)
        order.title = "New"
        #expect(try order.prices == Order().prices && order.record(updating: stored).changedKeys == ["title"])
        order.group?.members.insert(99)
        #expect(try order.record(updating: stored).changedKeys == ["group", "title"])

        struct Attachment: Codable { var file = Asset(fileURL: URL(filePath: "/photo")) }
        struct Post: RecordModel { var id: Record.ID = "b", attachments = [Attachment()] }
        struct Misdated: RecordModel { var id: Record.ID = "c", modificationDate: String? }
        for model in [Post(), Misdated()] as [any RecordModel] {
            #expect(throws: ZoneLogError.self) { try model.record(updating: nil) }
        }
        #expect(
            try JSONDecoder().decode(Attachment.self, from: JSONEncoder().encode(Attachment())).file
                == Attachment().file)
    }
}
