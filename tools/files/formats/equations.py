"""An Office equation on one line."""

from xml.etree.ElementTree import Element

from .package import value_of


def equation_text(element: Element) -> str:
    def part(name: str) -> str:
        return "".join(map(equation_text, element.findall(name)))

    def term(name: str, sign: str = "") -> str:
        text = part(name)
        is_simple = len(text) == 1 or text.isdigit()
        return text and sign + (text if is_simple else f"({text})")

    match element.tag:
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "f":  # in brackets, so that a whole number before it stays apart
            return f"({term('num')}/{term('den')})"
        case "sSup" | "sSub" | "sSubSup":
            return f"{part('e')}{term('sub', '_')}{term('sup', '^')} "
        case "sPre":
            return f"{term('sub', '_')}{term('sup', '^')} {part('e')}"
        case "rad":
            return f"{term('e')}^(1/{part('deg')})" if part("deg") else f"√({part('e')})"
        case "nary":
            return f"{value_of(element, 'naryPr/chr', '∫')}{term('sub', '_')}{term('sup', '^')} {part('e')}"
        case "limLow" | "limUpp":
            return f"{part('e')}{term('lim', '_' if element.tag == 'limLow' else '^')} "
        case "d":
            inner = value_of(element, "dPr/sepChr", ", ").join(map(equation_text, element.findall("e")))
            return value_of(element, "dPr/begChr", "(") + inner + value_of(element, "dPr/endChr", ")")
        case "acc":
            return part("e") + value_of(element, "accPr/chr", "\u0302")
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m" | "mr" | "eqArr":
            separator = ", " if element.tag == "mr" else "; "
            return separator.join(filter(None, map(equation_text, element)))
    return "".join(map(equation_text, element))
