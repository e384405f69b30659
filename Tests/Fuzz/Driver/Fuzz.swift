import CFuzzer
import Foundation

/// Runs the target that `$FUZZ_TARGET` names. Its last argument is the corpus, and the rest are libFuzzer's.
@main
enum Fuzz {
    #if Fuzzing
    nonisolated(unsafe) fileprivate static var target: Target?

    static func main() throws {
        target = ProcessInfo.processInfo.environment["FUZZ_TARGET"].flatMap { Target.all[$0] }
        guard let target, let corpus = CommandLine.arguments.dropFirst().last else {
            return print(Target.all.keys.sorted().joined(separator: "\n"))
        }
        for (number, seed) in try blocking(target.seeds).enumerated() {
            try seed.write(to: URL(fileURLWithPath: "\(corpus)/seed-\(number)"))
        }
        var (count, arguments) = (CommandLine.argc, Optional(CommandLine.unsafeArgv))
        exit(LLVMFuzzerRunDriver(&count, &arguments, testOneInput))
    }
    #else
    static func main() {
        print("This build has no fuzzers. Run: make test-fuzz")
        exit(2)
    }
    #endif
}

#if Fuzzing
/// An error is the right answer to most inputs. A trap, a hang or a stray read is not.
@_cdecl("LLVMFuzzerTestOneInput")
public func testOneInput(_ bytes: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    try? Fuzz.target?.run(bytes.map { Data(bytes: $0, count: count) } ?? Data())
    return 0
}
#endif
