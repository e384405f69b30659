import Foundation
import ZoneLogReplica

// Leaves a store with a share, its export, and two users' replicas with unsent edits in the working directory. It prints
// the tokens that clients would hold, and exits in the middle of a compaction.
func note(_ name: String, rank: Int? = nil) -> Record {
    var record = Record(type: "Note", name: name, parent: name == "root" ? nil : "root")
    (record["rank"], record["padding"]) = (rank.map { .int64(Int64($0)) }, .bytes(Data(count: 600)))
    return record
}

var options = Store.Options()
options.compactionStep = 1
let store = try Store(at: URL(fileURLWithPath: "store"), options: options)
let zone = try await store.privateDatabase(for: "ann").createZone(named: "Chats")
try await zone.save(note("root"))
print("early", try zone.currentToken())
let share = try await zone.invite("bo", to: zone.share("root"), permission: .readWrite)
_ = try await store.sharedDatabase(for: "bo").acceptShare(link: share.link)
let notes = (0..<100).map { (rank: Int) in note("n\(rank)", rank: rank) }
for _ in 0..<5 { try await zone.modify(saving: notes, savePolicy: .allKeys) }

for user in ["ann", "bo"] {
    let replica = try Replica(at: URL(fileURLWithPath: user), transport: StoreTransport(store, user: user))
    try await replica.sync()
    try await replica.zone(zone.id).save(note("from-\(user)"))
    replica.close()
}
let token = try zone.currentToken()
let query = Query("Note", where: try Filter("rank >= 0"), sortedBy: [.ascending("rank")])
print("own", token)
print("shared", try store.sharedDatabase(for: "bo").zone(zone.id).currentToken())
print("cursor", try zone.records(matching: query, limit: 97).cursor?.description ?? "")
try await zone.modify(saving: [note("late")], deleting: ["n0"])

var export = Data()
try store.export { export += $0 }
try export.write(to: URL(fileURLWithPath: "export.jsonl"))
try await zone.compact(before: .token(token)) { dropped in
    guard dropped > 0 else { return }
    print("dropped", dropped)
    exit(0)
}
exit(1)
