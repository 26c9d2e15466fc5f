"""Small PDFs and Word files."""

import zipfile

USUAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"


def pdf(*drawings, field=""):
    """A page for each drawing, which has the font /F and the picture /P. A form's `field` is on the first."""
    pages = range(6, 6 + 2 * len(drawings), 2)
    form = "/AcroForm<</Fields[5 0 R]>>" * bool(field)
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{' '.join(f'{page} 0 R' for page in pages)}]/Count {len(drawings)}>>",
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</P 4 0 R>>>>",
        "<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>stream\na\nendstream",
        f"<</Type/Annot/Subtype/Widget/FT/Tx/T(a){field}>>",
    ]
    for page, drawing in zip(pages, drawings, strict=True):
        own = f"/Contents {page + 1} 0 R{'/Annots[5 0 R]' * (bool(field) and page == 6)}"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources 3 0 R{own}>>")
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    content, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{content}{table}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(content)}\n%%EOF"


def at(height, text, left=50, size=12):
    """A line of a PDF's drawing."""
    return f"BT /F {size} Tf {left} {height} Td ({text}) Tj ET "


def word_file(path, namespace=USUAL, **parts):
    """Each part is given by its name and its elements."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f'<w:part xmlns:w="{namespace}" xmlns:m="urn:m">{content}</w:part>')
    return path


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"
