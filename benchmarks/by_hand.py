"""Callbacks as a practised Scrapy user writes them, for tasks of each layout."""

import re
from collections.abc import Callable, Iterator

from scrapy.http import TextResponse

Items = Iterator[dict[str, str | None]]


def baseball(response: TextResponse) -> Items:
    for row in response.xpath("//table[tr/th[normalize-space()='Player']]/tr[td]"):
        yield {
            "name": row.xpath("normalize-space(td[2])").get(),
            "team": row.xpath("td[3]/text()").get(),
            "position": row.xpath("td[4]/text()").get(),
        }


def places(response: TextResponse) -> Items:
    for link in response.css("a[href^='/wg/']"):
        yield {"url": response.urljoin(link.attrib["href"]), "place": link.css("::text").get()}


def settings(response: TextResponse) -> Items:
    for term in response.css("dt[id^=GUC-]"):
        summary = term.xpath("normalize-space(following-sibling::dd[1]/p[1])").get()
        for name in term.css("code.varname"):
            yield {
                "name": name.css("::text").get(),
                "type": name.xpath("following-sibling::code[@class='type']/text()").get(),
                "summary": summary,
            }


def used_cars(response: TextResponse) -> Items:
    for car in response.xpath("//div[@id='resultats']/a[span[@class='nom']]"):
        facts = car.css(".vehiculeinfos::text").get("")
        parts = re.match(r"(\d{4} )?/? ?(?:(\d+km) / )?(.*)", facts.strip())
        year, mileage, fuel = parts.groups() if parts else (None, None, None)
        yield {
            "model": car.css(".nom::text").get("").strip(),
            "badge": car.css(".filtre::text").get(),
            "year": year,
            "mileage": mileage,
            "fuel": fuel,
            "dealer": car.css(".concession::text").get(),
            "price": car.css(".prix::text").get(),
        }


def scooters(response: TextResponse) -> Items:
    for card in response.css("div.catalog_item"):
        yield {
            "name": card.css(".item-title span::text").get(),
            "url": response.urljoin(card.css(".item-title a").attrib["href"]),
            "stock": card.css(".item-stock .value::text").get(),
            "price": card.css(".price_value::text").re_first(r"\d[\d\s]*"),
            "unit": card.css(".price_measure::text").re_first(r"/(.+)"),
        }


RATIOS = {
    "net_margin": "Net Profit Margin",
    "operating_margin": "Operating Margin",
    "ebitd_margin": "EBITD Margin",
    "return_on_assets": "Return on Average Assets",
    "return_on_equity": "Return on Average Equity",
}


def ratios(response: TextResponse) -> Items:
    header, *rows = response.css("#keyratios tr")
    values = {row.css("td::text").get(): row.css("td::text").getall()[1:] for row in rows}
    for n, cell in enumerate(header.css("td")[1:]):
        basis, period = cell.css("::text").getall()
        figures = {column: values[label][n].strip() for column, label in RATIOS.items()}
        yield {"basis": basis, "period": period.strip("() "), **figures}


def meals(response: TextResponse) -> Items:
    response.selector.remove_namespaces()
    for day in response.xpath("//day"):
        for category in day.xpath("category"):
            for meal in category.xpath("meal"):
                yield {
                    "date": day.attrib["date"],
                    "category": category.attrib["name"],
                    "meal": meal.xpath("name/text()").get(),
                    "student_price": meal.xpath("price[@role='student']/text()").get(),
                    "employee_price": meal.xpath("price[@role='employee']/text()").get(),
                }


def timetable(response: TextResponse) -> Items:
    days = response.css("table.tabela th::text").getall()[2:]
    for row in response.css("table.tabela tr")[1:]:
        time = row.css("td.g::text").get()
        for day, cell in zip(days, row.css("td.l"), strict=False):
            for lesson in cell.xpath("span[@style]") or [cell]:
                if subject := "".join(lesson.css(".p::text").getall()):
                    yield {
                        "time": time,
                        "day": day,
                        "subject": subject,
                        "teacher": lesson.css(".n::text").get(),
                        "room": lesson.css(".s::text").get(),
                    }


def player(response: TextResponse) -> Items:
    fact = "//td[strong=$label]/following-sibling::td/text()"
    yield {
        "height": response.xpath(fact, label="Height").get(),
        "name": response.css("div.nameCont div.name::text").get(),
        "team": response.css("div.team-info h2::text").get(),
        "weight": response.xpath(fact, label="Weight").get(),
    }


def restaurant(response: TextResponse) -> Items:
    yield {
        "cuisine": response.css("span[id$=lblCuisine]::text").get(),
        "name": response.css("h1.RestProfileTitle::text").get("").strip(),
        "phone": response.css("span[id$=lblPhone]::text").get(),
    }


def job(response: TextResponse) -> Items:
    fact = "normalize-space(//dt[.=$label]/following-sibling::dd)"
    yield {
        "company": response.xpath(fact, label="Company:").get(),
        "date_posted": response.xpath(fact, label="Date:").get(),
        "location": response.xpath(fact, label="Location:").get(),
        "title": response.xpath(fact, label="Title:").get(),
    }


CALLBACKS: dict[str, Callable[[TextResponse], Items]] = {
    "exalg-baseball": baseball,
    "wien-s12": places,
    "layout-postgresql-settings": settings,
    "layout-used-cars-fr": used_cars,
    "layout-scooter-shop-ru": scooters,
    "layout-google-finance-ratios": ratios,
    "layout-openmensa-xml-de": meals,
    "layout-school-timetable-pl": timetable,
    "swde-nbaplayer-espn": player,
    "swde-restaurant-opentable": restaurant,
    "swde-job-dice": job,
}
