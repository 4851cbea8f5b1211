"""Processor time and peak memory of each file reader, at a usual size and at ten times that, beside a peer.

    python benchmarks/readers.py [--only xlsx pdf]

Each figure comes from a process of its own, after a first small file has paid for the imports.
xls and ods files are made with LibreOffice, and are passed over without it. Memory is read from /proc.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from react_loop.tools import Workspace, builtin_tools

SENTENCE = "Order {0} left the warehouse on time, and its invoice came to {0}.50 in all."


def rows(count):
    return ([f"item {n}", f"region {n % 9}", n, n * 1.25, n % 7, n * 3] for n in range(count))


def make_text(path, size):
    path.write_text("".join(f"{SENTENCE.format(n)} 订单已发出。\n" for n in range(size)), "gbk")


def make_html(path, size):
    table = "".join(f"<tr>{''.join(f'<td>{cell}' for cell in row)}" for row in rows(size))
    path.write_text("".join(f"<p>{SENTENCE.format(n)}" for n in range(size)) + f"<table>{table}</table>")


def make_workbook(path, size):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows(size):
        sheet.append(row)
    book.save(source := path.with_suffix(".xlsx"))
    if path != source:
        profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", path.suffix[1:], source.name]
        subprocess.run(command, cwd=path.parent, check=True, capture_output=True)


def make_docx(path, size):
    import docx

    document = docx.Document()
    last = document.add_paragraph()
    for n in range(size):
        last.insert_paragraph_before(SENTENCE.format(n))
    document.save(path)


def make_pptx(path, size):
    import pptx

    deck = pptx.Presentation()
    for n in range(size):
        deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = f"{SENTENCE.format(n)}\n" * 5
    deck.save(path)


def make_pdf(path, size):
    """Each page has 30 lines of prose and a ruled table of 10 rows."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    drawing = [f"BT /F1 10 Tf 40 {760 - 14 * n} Td ({SENTENCE.format(n)}) Tj ET" for n in range(30)]
    for y, row in enumerate(rows(10)):
        for x, cell in enumerate(row):
            left, bottom = 40 + 80 * x, 300 - 20 * y
            drawing.append(
                f"{left} {bottom} 80 20 re S BT /F1 10 Tf {left + 5} {bottom + 6} Td ({cell}) Tj ET"
            )
    writer = PdfWriter()
    for _ in range(size):
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        stream.set_data(" ".join(drawing).encode())
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        page.replace_contents(stream)
    writer.write(path)


def peer_read(path):
    """The usual library's bare text or values, with no formats, tables or redaction."""
    match path.suffix:
        case ".txt":
            return path.read_text("gbk").split("\n")
        case ".html":
            import lxml.html

            return lxml.html.parse(path).getroot().text_content()
        case ".xlsx":
            import openpyxl

            return list(openpyxl.load_workbook(path, read_only=True).active.values)
        case ".xls":
            import xlrd

            return list(xlrd.open_workbook(path).sheet_by_index(0).get_rows())
        case ".ods":
            import zipfile
            from xml.etree.ElementTree import fromstring

            return list(fromstring(zipfile.ZipFile(path).read("content.xml")).itertext())
        case ".docx":
            import docx

            return [paragraph.text for paragraph in docx.Document(path).paragraphs]
        case ".pptx":
            import pptx

            return [shape.text for slide in pptx.Presentation(path).slides for shape in slide.shapes]
    import pypdf

    return [page.extract_text() for page in pypdf.PdfReader(path).pages]


KINDS = {
    "txt": (make_text, 10_000, "lines"),
    "html": (make_html, 1000, "paragraphs and rows"),
    "xlsx": (make_workbook, 5000, "rows"),
    "xls": (make_workbook, 5000, "rows"),
    "ods": (make_workbook, 5000, "rows"),
    "docx": (make_docx, 1000, "paragraphs"),
    "pptx": (make_pptx, 30, "slides"),
    "pdf": (make_pdf, 20, "pages"),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(who, path):
    (tool,) = builtin_tools(Workspace(path.parent, home=path.parent / "home"), only=["read_file"])
    read = peer_read if who == "peer" else lambda file: tool.invoke({"path": file.name})
    read(path.with_stem("3"))
    before, started = megabytes("VmRSS"), time.process_time()
    read(path)
    print(time.process_time() - started, megabytes("VmHWM") - before)


def measured(who, path):
    command = [sys.executable, __file__, "--measure", who, path]
    return map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.measure[0], Path(args.measure[1]))
        return
    print("| Reader | Usual size | Time | Time at 10x | Memory at 10x | Peer's time | Peer's memory |")
    print("|---" * 7 + "|")
    for kind in args.only:
        if kind in ("xls", "ods") and not shutil.which("soffice"):
            continue
        make, usual, unit = KINDS[kind]
        with tempfile.TemporaryDirectory() as folder:
            small, large = (Path(folder, f"{size}.{kind}") for size in (usual, 10 * usual))
            for path in (small.with_stem("3"), small, large):
                make(path, int(path.stem))
            (first, _), (seconds, memory) = measured("ours", small), measured("ours", large)
            peer_seconds, peer_memory = measured("peer", large)
        print(
            f"| {kind} | {usual:,} {unit} | {first:.2f} s | {seconds:.2f} s | {memory:.0f} MB "
            f"| {peer_seconds:.2f} s | {peer_memory:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
