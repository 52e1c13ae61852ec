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


def search_results(response: TextResponse) -> Items:
    for card in response.css("div[data-component-type=s-search-result]"):
        link = card.css("h2 a")
        yield {
            "title": link.css("span::text").get(),
            "url": response.urljoin(link.attrib["href"]),
            "rating": card.css("span.a-icon-alt::text").get(),
            "reviews": card.css("span.s-underline-text::text").get(),
            "price": card.css("span[data-a-size=xl] > .a-offscreen::text").get(),
            "list_price": card.css("span[data-a-strike] > .a-offscreen::text").get(),
            "deal": card.css("span[data-a-badge-type=deal] .a-badge-text::text").get(),
        }


def coins(response: TextResponse) -> Items:
    for row in response.css("tbody > tr"):
        name, symbol = row.xpath("td[3]//a")
        yield {
            "name": name.xpath("normalize-space()").get(),
            "symbol": symbol.xpath("normalize-space()").get(),
            "url": response.urljoin(name.attrib["href"]),
            "price": row.xpath("normalize-space(td[4])").get(),
            "change_24h": row.xpath("normalize-space(td[6])").get() or None,
            "volume": row.xpath("normalize-space(td[8])").get(),
            "market_cap": row.xpath("normalize-space(td[9])").get(),
        }


def repositories(response: TextResponse) -> Items:
    for entry in response.css("article.Box-row"):
        stars, forks = entry.css("a.Link--muted").xpath("normalize-space()").getall()
        yield {
            "url": response.urljoin(entry.css("h2 a").attrib["href"]),
            "description": entry.xpath("normalize-space(p)").get() or None,
            "language": entry.css("span[itemprop=programmingLanguage]::text").get(),
            "stars": stars,
            "forks": forks,
            "gained": entry.css("span.float-sm-right::text").re_first(r"[\d,]+"),
        }


def series(response: TextResponse) -> Items:
    bar = response.css("section.entryBar")
    yield {
        "title": response.css("h1::text").get(),
        "alt_title": response.css("h2.aka::text").re_first(r"Alt titles?:\s*(.*\S)"),
        "type": bar.css("span.type").xpath("normalize-space()").get(),
        "studio": bar.css("a[href*='/studios/']::text").get(),
        "years": bar.css("span.iconYear").xpath("normalize-space()").get(),
        "rating": bar.css("div.avgRating::attr(title)").re_first(r"([\d.]+) out of"),
        "rank": bar.xpath("div/text()").re_first(r"Rank #([\d,]+)"),
    }


def boat(response: TextResponse) -> Items:
    facts, contact = response.css("div#specs"), response.css("section.contact-box")
    fact = ".//li[span[2]=$label]/span[1]/text()"
    yield {
        "name": facts.css("h2.heading__title > span::text").get(),
        "price": contact.css("p.contact-box__price ::text").get(),
        "year": facts.xpath(fact, label="Year Built").get(),
        "size": facts.xpath(fact, label="Length x Beam").get(),
        "engine_hours": facts.xpath(fact, label="Engine Hours").get(),
        "location": response.xpath("normalize-space(//div[@id='location']/p)").get(),
        "dealer": contact.css("h2.contact-box__heading > a::text").get(),
    }


def archive(response: TextResponse) -> Items:
    year = None
    for entry in response.css("div.post-content > *"):
        if entry.attrib.get("class") == "collection-year":
            year = entry.css("span::text").get()
        elif link := entry.css("a.post-title-link"):
            yield {
                "year": year,
                "date": entry.css("time::text").get(),
                "title": link.css("span::text").get(),
                "url": response.urljoin(link.attrib["href"]),
            }


STATISTICS = {
    "population": "Število prebivalcev",
    "density": "Gostota naseljenosti",
    "mean_age": "Povprečna starost prebivalcev",
    "employment_rate": "Stopnja delovne aktivnosti",
    "net_wage": "Povprečna mesečna neto plača",
}


def areas(response: TextResponse) -> Items:
    table = response.css("table.table-data")
    line = "tr[starts-with(td, $label)]/td[position() > 1]/text()"
    values = {column: table.xpath(line, label=label).getall() for column, label in STATISTICS.items()}
    for n, area in enumerate(table.css("th::text").getall()[1:]):
        yield {"area": area, **{column: figures[n] for column, figures in values.items()}}


def standings(response: TextResponse) -> Items:
    cups = response.css("div.thead div.pointer::text").getall()
    for row in response.css("a.table-row"):
        athlete = row.xpath("normalize-space(div/div[1])").get()
        nation = row.css("span.country__name-short::text").get()
        for cup, cell in zip(cups, row.xpath("div/div[3]/div"), strict=False):
            figures = cell.css("div.justify-right::text").getall()
            if figures and figures[0].isdigit():
                rank, points = figures
                yield {"athlete": athlete, "nation": nation, "cup": cup, "rank": rank, "points": points}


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
    # The first present-day task of each kind, by name, and a second detail page, as that kind is commonest.
    "modern-amazon-search": search_results,
    "modern-coin-prices": coins,
    "modern-github-trending": repositories,
    "modern-anime-planet": series,
    "modern-boat-advert": boat,
    "modern-blog-archive-zh": archive,
    "modern-municipality-sl": areas,
    "modern-ski-jumping-cups": standings,
}
