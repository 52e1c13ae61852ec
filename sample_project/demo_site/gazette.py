"""The shop's gazette: a page for each month, and a PDF on the 1st and the 15th, from 2024 until today."""

from datetime import date

from demo_site.web import Reply, Request, Routes, not_found, page

FIRST_YEAR = 2024


def issues(year: int, month: int) -> dict[int, date]:
    """The month's issues so far, by number."""
    if year < FIRST_YEAR or not 1 <= month <= 12:
        return {}
    before = 2 * (12 * (year - FIRST_YEAR) + month - 1)
    days = {before + 1: date(year, month, 1), before + 2: date(year, month, 15)}
    return {number: day for number, day in days.items() if day <= date.today()}


def archive(request: Request, year: str, month: str) -> Reply:
    if not (found := issues(int(year), int(month))):
        return not_found()
    rows = "\n".join(
        f"<tr><td>No. {number}</td><td>{day.day} {day:%B %Y}</td>"
        f'<td><a href="/gazette/{number}.pdf">PDF</a></td></tr>'
        for number, day in found.items()
    )
    return page(f"The Gazette, {month}/{year}", f'<table class="issues">\n{rows}\n</table>')


def pdf(number: int) -> bytes:
    """A one-page document."""
    text = f"BT /F 24 Tf 72 760 Td (The Gazette, No. {number}) Tj ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>>>>>"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
    )
    body, places = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "0000000000 65535 f \n"
    for index, content in enumerate(objects, 1):
        places += f"{len(body):010} 00000 n \n"
        body += f"{index} 0 obj\n{content}\nendobj\n"
    ending = f"xref\n0 5\n{places}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + ending).encode("latin-1")


def issue(request: Request, number: str) -> Reply:
    return Reply(pdf(int(number)), "application/pdf")


ROUTES: Routes = {r"/gazette/(\d{4})/(\d\d)": archive, r"/gazette/(\d{1,5})\.pdf": issue}
