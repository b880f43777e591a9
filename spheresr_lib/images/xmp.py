"""The XMP packet, and in it the GPano tags that make a viewer open a picture as a sphere."""

import logging
from xml.dom import minidom
from xml.parsers.expat import ExpatError

GPANO = "http://ns.google.com/photos/1.0/panorama/"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>'
# Properties that describe the old pixels, or point to data that is not carried over.
STALE = {
    "http://ns.adobe.com/tiff/1.0/": {"Orientation", "ImageWidth", "ImageLength"},
    "http://ns.adobe.com/exif/1.0/": {"PixelXDimension", "PixelYDimension"},
    "http://ns.adobe.com/xap/1.0/": {"Thumbnails"},
    "http://ns.adobe.com/xmp/note/": {"HasExtendedXMP"},
}

log = logging.getLogger(__name__)


def split(packet: bytes) -> tuple[dict[str, str], str]:
    """A packet's GPano tags, whether attributes or elements, and its rdf:RDF element without them."""
    try:
        document = minidom.parseString(packet.strip(b"\0 \r\n") or EMPTY)
    except ExpatError as error:
        log.warning("the XMP metadata is damaged (%s) and is left out", error)
        return split(b"")
    if not (roots := document.getElementsByTagNameNS(RDF, "RDF")):
        return split(b"")
    tags = {}
    for description in roots[0].getElementsByTagNameNS(RDF, "Description"):
        for (space, name), value in description.attributes.itemsNS():
            if space == GPANO:
                tags[name] = value.strip()
            if space == GPANO or name in STALE.get(space or "", ()):
                description.removeAttributeNS(space, name)
        for child in list(description.childNodes):
            if child.namespaceURI == GPANO:
                tags[child.localName] = "".join(text.nodeValue or "" for text in child.childNodes).strip()
            if child.namespaceURI == GPANO or child.localName in STALE.get(child.namespaceURI or "", ()):
                description.removeChild(child)
    # Declarations move to where they are still needed: GPano's goes, and those of the old wrapper come along.
    for element in document.getElementsByTagName("*"):
        for name, value in element.attributes.items():
            if name.startswith("xmlns:") and value == GPANO:
                element.removeAttribute(name)
            elif name.startswith("xmlns:") and element is roots[0].parentNode:
                roots[0].setAttribute(name, value)
    return tags, roots[0].toxml()


def join(tags: dict[str, str], rest: str) -> bytes:
    """A packet from what `split` gives. Viewers search its text for these very prefixes."""
    document = minidom.parseString(f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rest}</x:xmpmeta>')
    root = document.getElementsByTagNameNS(RDF, "RDF")[0]
    if tags:
        others = root.getElementsByTagNameNS(RDF, "Description")
        description = document.createElement("rdf:Description")
        description.setAttribute("xmlns:rdf", RDF)
        description.setAttribute("rdf:about", others[0].getAttributeNS(RDF, "about") if others else "")
        description.setAttribute("xmlns:GPano", GPANO)
        for name, value in tags.items():
            description.setAttribute(f"GPano:{name}", value)
        root.insertBefore(description, root.firstChild)
    body = root.parentNode.toxml()  # type: ignore[union-attr]
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'.encode()
