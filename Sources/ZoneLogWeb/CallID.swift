import Foundation
import ZoneLog
import ZoneLogWire

// A client may put one `callID` in both a request's query and its body, and gets it back in the reply. It then knows
// that its request arrived whole, and that the reply is to that request, whatever lies between.

extension WebRequest {
    var callID: String? { query("callID") }
}

extension Call {
    init(_ context: Context, body: WebBody, callID: String?) async throws {
        let damaged = Refusal(
            status: 400,
            error: ZoneLogError(
                .networkFailure, "The body does not have the query's callID. It may have been lost or cut on the way."))
        do { try await self.init(context, body: body) } catch ZoneLogError.Code.invalidArguments where callID != nil {
            throw damaged
        }
        guard callID == nil || self.body["callID"]?.asString == callID else { throw damaged }
    }
}

extension WebResponse {
    func givingBack(callID: String) -> WebResponse {
        guard [Self.jsonType, PackedBody.mediaType].contains(headers["Content-Type"]), let json = body.data,
            json.starts(with: #"{""#.utf8)
        else {
            return self
        }
        let start = JSONWriter.text { $0.member("callID", callID) }.utf8.dropLast() + [UInt8(ascii: ",")]
        var response = self
        response.body = WebBody(Data(start) + json.dropFirst())
        return response
    }
}
