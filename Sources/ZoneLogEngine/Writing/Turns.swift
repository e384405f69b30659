/// A queue whose clients take turns. Each client's elements keep their order.
package struct Turns<Element> {
    private var queues: [String: ArraySlice<Element>] = [:]
    /// The clients that have elements, other than `served`.
    private var order: ArraySlice<String> = []
    /// It rejoins only at the next turn, and so behind whoever comes while it is being served.
    private var served: String?
    package private(set) var count: Int = 0

    package init() {}

    package var isEmpty: Bool { count == 0 }

    package mutating func append(_ element: Element, for client: String) {
        if queues[client] == nil && client != served { order.append(client) }
        queues[client, default: []].append(element)
        count += 1
    }

    /// The element whose turn it is, unless that is not wanted now. It then stays first.
    package mutating func take(if isWanted: (Element) -> Bool = { _ in true }) -> Element? {
        guard let client = order.first ?? served, let element = queues[client]?.first, isWanted(element) else {
            return nil
        }
        if order.popFirst() != nil, let served, queues[served] != nil { order.append(served) }
        // A slice holds on to what was dropped from it, so it is copied once that is the larger part.
        var rest = queues.removeValue(forKey: client) ?? []
        rest.removeFirst()
        if rest.startIndex > rest.count { rest = Array(rest)[...] }
        if !rest.isEmpty { queues[client] = rest }
        (served, count) = (client, count - 1)
        return element
    }
}
