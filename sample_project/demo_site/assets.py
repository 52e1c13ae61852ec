"""The style sheet, the product pictures and robots.txt."""

from pathlib import Path

from demo_site.catalogue import BY_SKU, COLOURS, on_sale
from demo_site.web import Reply, Request, Routes, not_found

# For each kind of product, the SVG path of its frame and that of its coloured part.
SHAPES = {
    "desk lamp": ("M86 124h44M108 124 92 78l42-36", "M124 34q24-14 38 16l-30 20q-16-16-8-36z"),
    "floor lamp": ("M104 132h32M120 132V50", "M106 18h28l10 34H96z"),
    "pendant lamp": ("M120 0v58", "M80 98a40 40 0 0 1 80 0z"),
    "table lamp": ("M100 124h40M120 124V80", "M102 34h36l16 50H86z"),
    "chair": ("M100 92l-6 36M140 92l6 36M102 60v26M138 60v26", "M96 28h48v36H96zM92 84h56v11H92z"),
    "side table": ("M98 66l-10 60M142 66l10 60M120 66v60", "M78 54h84v13H78z"),
}


def picture(request: Request, sku: str) -> Reply:
    if (it := BY_SKU.get(sku) or on_sale(True).get(sku)) is None:
        return not_found()
    (frame, body), colour = SHAPES[it.kind], COLOURS[it.colour]
    svg = f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 240 150">
<path d="M0 0h240v150H0z" fill="{colour}" opacity=".16"/>
<path d="{frame}" fill="none" stroke="#3b342c" stroke-width="4" stroke-linecap="round"/>
<path d="{body}" fill="{colour}"/></svg>"""
    return Reply(svg, "image/svg+xml")


def style(request: Request) -> Reply:
    return Reply(Path(__file__).with_name("style.css").read_bytes(), "text/css; charset=utf-8")


def robots(request: Request) -> Reply:
    return Reply(f"User-agent: *\nAllow: /\nSitemap: {request.origin}/sitemap.xml\n", "text/plain")


ROUTES: Routes = {r"/images/([\w-]+)\.svg": picture, r"/style\.css": style, r"/robots\.txt": robots}
