import Foundation

#if canImport(FoundationXML)
import FoundationXML
#endif

/// The texts of an XML document's elements, by name. That is all that S3's replies need.
final class XMLTexts: NSObject, XMLParserDelegate {
    private var texts: [String: [String]] = [:]
    private var text: String = ""

    /// What is not XML has none.
    init(_ document: Data?) {
        super.init()
        guard let document, !document.isEmpty else { return }
        let parser = XMLParser(data: document)
        parser.delegate = self
        _ = parser.parse()
    }

    subscript(name: String) -> [String] { texts[name] ?? [] }

    func parser(
        _ parser: XMLParser, didStartElement name: String, namespaceURI: String?, qualifiedName: String?,
        attributes: [String: String]
    ) {
        text = ""
    }

    func parser(_ parser: XMLParser, foundCharacters characters: String) {
        text += characters
    }

    func parser(_ parser: XMLParser, didEndElement name: String, namespaceURI: String?, qualifiedName: String?) {
        texts[name, default: []].append(text)
    }
}
