import ZoneLogModel

/// A Web Services comparator, without its `NOT_`.
private enum Comparator: String, CaseIterable {
    case equals = "EQUALS"
    case oneOf = "IN"
    case less = "LESS_THAN"
    case lessOrEqual = "LESS_THAN_OR_EQUALS"
    case greater = "GREATER_THAN"
    case greaterOrEqual = "GREATER_THAN_OR_EQUALS"
    case beginsWith = "BEGINS_WITH"
    case allWords = "CONTAINS_ALL_TOKENS"
    case anyWord = "CONTAINS_ANY_TOKENS"
    case near = "NEAR"
    case listContains = "LIST_CONTAINS"
    case listContainsAll = "LIST_CONTAINS_ALL"
    case listContainsAny = "LIST_CONTAINS_ANY"
    case memberBeginsWith = "LIST_MEMBER_BEGINS_WITH"
    /// Ours. Two tests cannot say this, since a different member could meet each.
    case memberBetween = "LIST_MEMBER_BETWEEN"
}

extension JSONObject {
    /// This object as a Web Services query, with our own `predicate` and `arguments`.
    package func asQuery(in context: FieldContext) throws -> Query {
        let arguments = try self["arguments"]?.array().map { try $0.argument(named: "", in: context) } ?? []
        var filter = try string("predicate").map { try Filter($0, arguments: arguments) } ?? .everything
        for test in try has("filterBy") ? objects("filterBy") : [] {
            filter.tests += try test.asFilter(in: context).tests
        }
        return Query(
            try requiredString("recordType"), where: filter,
            sortedBy: try (has("sortBy") ? objects("sortBy") : []).map { try $0.asSortKey(in: context) })
    }

    private func queryKey() throws -> QueryKey? {
        guard let name = try string("systemFieldName") else { return try string("fieldName").map { QueryKey($0) } }
        if let system = QueryKey(name).possibleSystem { return QueryKey(system: system) }
        let names = QueryKey.System.allCases.map(\.webName).joined(separator: ", ")
        throw error(at: "systemFieldName", "is \(Names.quoted(name)). Use one of \(names).")
    }

    /// Apple's one system key that is not here would otherwise pass for a field that no record has.
    private func refuseShareKey(in context: FieldContext) throws {
        guard try queryKey() == "share", try context.declaredType("share") == nil else { return }
        throw error(
            at: "fieldName", "is the system key share, which cannot be tested. Query the type cloudkit.share.")
    }

    private func requiredKey() throws -> QueryKey {
        try queryKey() ?? QueryKey(requiredString("fieldName"))
    }

    private func asSortKey(in context: FieldContext) throws -> SortKey {
        try refuseShareKey(in: context)
        let key = try requiredKey()
        guard has("relativeLocation") else {
            return try flag("ascending") == false ? .descending(key) : .ascending(key)
        }
        guard try flag("ascending") != false else { throw error(at: "ascending", "must be true for a distance.") }
        let place = try object("relativeLocation")
        return .distance(key, from: try (place["value"]?.object() ?? place).location(in: context))
    }

    private func asFilter(in context: FieldContext) throws -> Filter {
        let name = try requiredString("comparator")
        let isNegated = name.hasPrefix("NOT_")
        guard let comparator = Comparator(rawValue: String(name.dropFirst(isNegated ? 4 : 0))) else {
            let names = Comparator.allCases.map(\.rawValue).joined(separator: ", ")
            throw error(at: "comparator", "is \(Names.quoted(name)). Use one of \(names), or its NOT_ form.")
        }
        try refuseShareKey(in: context)
        var context = context
        let key = try queryKey()
        if let key, let system = key.possibleSystem,
            try context.declaredType(key.schemaName) == nil || key.system != nil
        {
            context.declaredType = { _ in Schema.systemFields[system.schemaName] }
        }
        let value = try required("fieldValue").argument(named: key?.description ?? "", in: context)
        var filter = try filter(comparator, value)
        // The test that an index can serve is one for each value.
        if comparator == .listContainsAll && !isNegated, let key, let members = value.list, !members.isEmpty {
            filter = Filter(tests: members.flatMap { Filter.list(key, contains: $0).tests })
        }
        if try flag("anyMember") == true { filter.tests[0].isOverMembers = true }
        let modifiers = try string("modifiers") ?? ""
        guard let modified = filter.modified(by: modifiers) else {
            throw error(at: "modifiers", "is \(Names.quoted(modifiers)). \(Filter.modifierAdvice)")
        }
        return isNegated ? !modified : modified
    }

    private func filter(_ comparator: Comparator, _ value: Value) throws -> Filter {
        func need<Wanted>(_ found: Wanted?, _ kind: String) throws -> Wanted {
            guard let found else { throw error(at: "fieldValue", "must be \(kind) for \(comparator.rawValue).") }
            return found
        }
        let members = value.list.map(Array.init) ?? [value]
        switch comparator {
        case .equals: return .equal(try requiredKey(), value)
        case .oneOf: return .equal(try requiredKey(), anyOf: members)
        case .less, .lessOrEqual: return .less(try requiredKey(), than: value, orEqual: comparator != .less)
        case .greater, .greaterOrEqual: return .greater(try requiredKey(), than: value, orEqual: comparator != .greater)
        case .beginsWith: return .text(try requiredKey(), beginsWith: try need(value.string, "a string"))
        case .allWords: return .allWords(of: try need(members.searchText, "a string"), in: try queryKey())
        case .anyWord: return .anyWord(of: try need(members.searchText, "a string"), in: try queryKey())
        case .listContains: return .list(try requiredKey(), contains: value)
        case .listContainsAll: return Filter(try requiredKey(), .allOf(members), overMembers: true)
        case .listContainsAny: return .list(try requiredKey(), containsAnyOf: members)
        case .memberBeginsWith:
            return .list(try requiredKey(), hasMemberBeginningWith: try need(value.string, "a string"))
        case .memberBetween:
            let ends = try need(members.count == 2 ? members : nil, "two values")
            var filter = Filter.between(try requiredKey(), ends[0], ends[1])
            filter.tests[0].isOverMembers = true
            return filter
        case .near:
            return .location(
                try requiredKey(), within: try required("distance").double(),
                of: try need(value.location, "a location"))
        }
    }
}

extension JSONWriter {
    package mutating func member(sortBy keys: [SortKey]) {
        objects("sortBy", keys) { json, sortKey in
            json.members(of: sortKey.key)
            json.member("ascending", !sortKey.isDescending)
            guard let origin = sortKey.origin else { return }
            json.key("relativeLocation")
            json.bare(.location(origin))
        }
    }

    private mutating func members(of key: QueryKey?) {
        if let system = key?.system {
            member("systemFieldName", system.webName)
        } else {
            member("fieldName", key?.description)
        }
    }

    /// Its type and filter, which `asQuery` reads back with the same meaning. `modifiers` and `anyMember` are ours.
    package mutating func members(of query: Query) {
        member("recordType", query.recordType)
        objects("filterBy", query.filter.tests.flatMap { test in test.comparisons.map { (test, $0) } }) { json, pair in
            let (test, (comparator, value)) = pair
            json.members(of: test.condition == .never ? .recordID : test.key)
            json.member("comparator", (test.isNegated ? "NOT_" : "") + comparator.rawValue)
            json.member("modifiers", test.modifiers)
            if case .range = test.condition, test.isOverMembers, comparator != .memberBetween {
                json.member("anyMember", true)
            }
            json.key("fieldValue")
            json.field(value)
            guard case .within(let metres, _) = test.condition else { return }
            json.key("distance")
            json.literal(String(metres))
        }
    }
}

extension Filter.Test {
    fileprivate var comparisons: [(Comparator, Value)] {
        switch condition {
        case .never, .refused: [(.oneOf, [])]
        case .oneOf(let values, _) where values.count == 1: [(isOverMembers ? .listContains : .equals, values[0])]
        case .oneOf(let values, _): [(isOverMembers ? .listContainsAny : .oneOf, .list(Value.List(values)))]
        case .allOf(let values): [(.listContainsAll, .list(Value.List(values)))]
        case .prefix(let value, _): [(isOverMembers ? .memberBeginsWith : .beginsWith, value)]
        case .anyWord(let text): [(.anyWord, .string(text))]
        case .within(_, let centre): [(.near, .location(centre))]
        case .range(let lower?, let upper?) where isOverMembers:
            [(.memberBetween, .list(Value.List([lower.value, upper.value])))]
        case .range(let lower, let upper):
            [
                lower.map { ($0.isIncluded ? .greaterOrEqual : .greater, $0.value) },
                upper.map { ($0.isIncluded ? .lessOrEqual : .less, $0.value) },
            ].compactMap(\.self)
        }
    }
}
