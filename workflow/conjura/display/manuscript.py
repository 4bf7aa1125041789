"""Named numbers as files that LaTeX, Typst and Quarto read. Each stops at an unknown name."""

import json
import re
from collections.abc import Mapping

from conjura.display.typeset import latex_escaped, with_minus

Quotes = Mapping[str, Mapping[str, str]]
"""By name and then by part, such as `full` or `lower`: the text to print."""

_HEADING = "Written by Conjura from the results. Do not edit: change `numbers` in the config."
_POWER = re.compile(r"(?<=\d)e([+-])0*(\d+)\b")
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "+")

_LATEX = r"""\providecommand*{\result}[2][full]{%
  \ifcsname conjura/\detokenize{#2/#1}\endcsname
    \csname conjura/\detokenize{#2/#1}\endcsname
  \else
    \PackageError{conjura}{There is no number `\detokenize{#2}' with the part `\detokenize{#1}'}%
      {Name it under `numbers' in the config, and run Conjura again.}%
  \fi}
"""
_TYPST = """#let result(name, part: "full") = {
  assert(name in numbers, message: "There is no number " + name + " in the config.")
  assert(part in numbers.at(name), message: "The number " + name + " has no part " + part + ".")
  numbers.at(name).at(part)
}
"""
# Quarto's own {{< var >}} prints a mark for an unknown name, and goes on.
_QUARTO = """local function result(arguments)
  local name = pandoc.utils.stringify(arguments[1] or "")
  local part = pandoc.utils.stringify(arguments[2] or "full")
  local text = numbers[name] and numbers[name][part]
  if not text then
    io.stderr:write("ERROR: There is no number " .. name .. " with the part " .. part .. ".\\n")
    os.exit(1)
  end
  return pandoc.Inlines(text)
end

return {result = result}
"""


def latex_numbers(quotes: Quotes) -> str:
    r"""Defines `\result{name}` and `\result[part]{name}`."""

    def typeset(text: str) -> str:
        escaped = latex_escaped(with_minus(text))
        return _POWER.sub(lambda power: rf"$\times 10^{{{int(power[1] + power[2])}}}$", escaped)

    lines = (
        rf"\expandafter\def\csname conjura/\detokenize{{{name}/{part}}}\endcsname"
        f"{{{typeset(text)}}}%\n"
        for name, parts in quotes.items()
        for part, text in parts.items()
    )
    return f"% {_HEADING}\n{''.join(lines)}{_LATEX}"


def typst_numbers(quotes: Quotes) -> str:
    """Defines `result("name")` and `result("name", part: "lower")`."""
    lines = (f'  "{name}": ({_pairs(parts, ": ")}),\n' for name, parts in quotes.items())
    return f"// {_HEADING}\n#let numbers = (\n{''.join(lines)})\n\n{_TYPST}"


def quarto_numbers(quotes: Quotes) -> str:
    """Defines the shortcodes `{{< result name >}}` and `{{< result name part >}}`, in Lua."""
    lines = (f'  ["{name}"] = {{{_pairs(parts, " = ")}}},\n' for name, parts in quotes.items())
    return f"-- {_HEADING}\nlocal numbers = {{\n{''.join(lines)}}}\n\n{_QUARTO}"


def _pairs(parts: Mapping[str, str], sign: str) -> str:
    return ", ".join(f"{part}{sign}{_quoted(text)}" for part, text in parts.items())


def _quoted(text: str) -> str:
    """Without control characters, a string of JSON is one of Typst and of Lua too."""
    text = _POWER.sub(lambda power: f" × 10{(power[1] + power[2]).translate(_RAISED)}", text)
    return json.dumps(re.sub(r"[\x00-\x1f]", " ", with_minus(text)), ensure_ascii=False)
