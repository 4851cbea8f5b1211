"""A workspace with the built-in tools, and small real documents to put in it."""

import io
import shutil
import subprocess
import zipfile

import pytest

from react_loop.tools import ToolFailure, builtin_tools

KEY_LINES = [
    f"MIIEv{letter}IBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj" for letter in "QRSTUV"
]
PRIVATE_KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"])
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Folder:
    """`folder.read_file(path=...)` calls that tool."""

    def __init__(self, root, **options):
        root.mkdir(exist_ok=True)
        self.root = root
        self.tools = {tool.name: tool for tool in builtin_tools(root, **options)}

    def __getattr__(self, name):
        return lambda **arguments: self.tools[name].invoke(arguments)

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def failure(self, tool, **arguments):
        with pytest.raises(ToolFailure) as caught:
            self.tools[tool].invoke(arguments)
        return caught.value

    def review(self, tool, **arguments):
        return self.tools[tool].review(arguments)


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def xlsx(**sheets):
    workbook = pytest.importorskip("openpyxl").Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(workbook)


def docx(*blocks):
    """A string is a paragraph, and a list is a table of one row."""
    document = pytest.importorskip("docx").Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
        else:
            for cell, text in zip(document.add_table(1, len(block)).rows[0].cells, block, strict=True):
                cell.text = text
    return saved(document)


def picture(kind, size=(60, 40), **options):
    buffer = io.BytesIO()
    pytest.importorskip("PIL.Image").new("RGB", size, "red").save(buffer, kind, **options)
    return buffer.getvalue()


def rezipped(data, change):
    """An Office file with `change` applied to the bytes of each part."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return buffer.getvalue()


def converted(data, kind, to, folder):
    """The file opened in LibreOffice, and saved as another kind."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    (folder / f"a.{kind}").write_bytes(data)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", "out", f"a.{kind}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
    return (folder / f"out/a.{to}").read_bytes()


def pdf(*pages, password=None):
    return drawn_pdf(*(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET" for text in pages), password=password)


def drawn_pdf(*pages, password=None):
    pypdf = pytest.importorskip("pypdf")
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer, buffer = pypdf.PdfWriter(), io.BytesIO()
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        stream.set_data(text.encode())
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(buffer)
    return buffer.getvalue()
