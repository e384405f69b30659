import Foundation
import Testing
import ZoneLog

@Suite struct ConvenienceTests {
    @Test func aBooleanReadsBackAsItWasWritten() {
        let values: [Value] = [true, false, 2, 1.0, "true"]
        #expect(values.map(\.bool) == [true, false, nil, nil, nil])
        #expect([Value.bool(true), .bool(false)] == [.int64(1), .int64(0)])
    }

    @Test func aRecordHasTheDatesThatQueriesName() async throws {
        let fixture = try await Fixture()
        #expect(note("a").creationDate == nil && note("a").modificationDate == nil)
        let zone = fixture.zone
        try await zone.modify(saving: [note("a")], options: .init(time: day(1)))
        var record = try zone.record(for: "a")
        record["n"] = 1
        try await zone.modify(saving: [record], options: .init(time: day(2)))
        record = try zone.record(for: "a")
        #expect(record.creationDate == day(1) && record.modificationDate == day(2))
    }
}
