/// The part of its input that an error is about, so that whoever has the input's text can point at it.
package enum Mistake: Sendable {
    case line(Int)
    /// Of a modify.
    case time, requestID
    /// Of the item that the error's `recordID` names.
    case name, type, changeTag, parent
    case field(String)
    /// Whichever of its fields holds this.
    case value(Value)
}

extension ZoneLogError {
    package func at(_ mistake: Mistake) -> ZoneLogError {
        var error = self
        error.mistake = mistake
        return error
    }

    /// With its line, if it knows one, before its message.
    package var namingItsLine: ZoneLogError {
        var error = self
        if case .line(let line) = mistake { (error.message, error.mistake) = ("Line \(line): \(message)", nil) }
        return error
    }
}
