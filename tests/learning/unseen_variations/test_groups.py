"""Values that several records share, in forms that the labelled rows do not show."""

from tests.learning.harness import assert_extracts, learn, maybe, three
from tests.learning.layouts import html

FILMS = ["Alder", "Birch", "Cove", "Dune", "Elm", "Fern", "Glen", "Heath", "Isle", "Juniper"]


def filmography(first, sizes, shared):
    """The years span as many rows as `sizes` say, and so does the role in the `shared` year."""
    rows, lines, films = [], [], iter(FILMS)
    for year, size in enumerate(sizes, first):
        for n in range(size):
            title, is_shared = f"{next(films)} {year}", year - first == shared
            rows.append(
                {"year": str(year), "title": title, "role": f"Mr {FILMS[0 if is_shared else n]}son {year}"}
            )
            role = f"<td rowspan='{size if is_shared else 1}'>{rows[-1]['role']}</td>" * (
                not n or not is_shared
            )
            lines.append(f"<tr>{f'<td rowspan={size}>{year}</td>' * (not n)}<th>{title}</th>{role}</tr>")
    return html(f"<table><tr><th>Year</th><th>Title</th><th>Role</th></tr>{''.join(lines)}</table>"), rows


def test_a_cell_of_several_rows_serves_them_all_in_any_column():
    examples = [filmography(1990, [2, 1, 3, 2], 2), filmography(2001, [1, 2, 2, 3], 2)]
    wrapper = learn([(page, three(rows)) for page, rows in examples])
    assert_extracts(wrapper, [*examples, filmography(2010, [3, 2, 1], 0)])


def directory(*sections):
    """A section is its heading, and for each subheading, or None, the names under it."""
    text, rows = "", []
    for top, parts in sections:
        text += f"<h2>{top}</h2>"
        for sub, names in parts.items():
            text += maybe("<h3>{}</h3>", sub) + f"<ul>{''.join(f'<li>{it}</li>' for it in names)}</ul>"
            rows += ({"top": top, "sub": sub, "name": it} for it in names)
    return html(f"<div class='body'>{text}</div>"), rows


def test_a_subheading_does_not_reach_into_the_next_section():
    examples = [
        directory(("Trees", {"Tall": FILMS[:3], "Short": FILMS[3:5]}), ("Places", {"Wet": FILMS[5:8]})),
        directory(("Tools", {"Old": FILMS[2:5]}), ("Words", {"Rare": FILMS[5:7], "Plain": FILMS[7:]})),
    ]
    wrapper = learn([(page, three(rows)) for page, rows in examples])
    assert_extracts(wrapper, [directory(("Birds", {"Wading": FILMS[:2]}), ("Fish", {None: FILMS[4:7]}))])


def tree(groups, unlinked=""):
    def name(text):
        return text if text == unlinked else f"<a href='/{text}'>{text}</a>"

    items = (
        f"<li>{name(top)}<ul>{''.join(f'<li>{name(it)}</li>' for it in its)}</ul></li>"
        for top, its in groups.items()
    )
    rows = [{"group": top, "name": it} for top, its in groups.items() for it in its]
    return html(f"<ul class='toc'>{''.join(items)}</ul>"), rows


def test_a_group_whose_name_is_no_link_does_not_take_the_name_before():
    examples = [
        tree({"Trees": FILMS[:3], "Places": FILMS[3:7]}),
        tree({"Tools": FILMS[2:5], "Words": FILMS[5:]}),
    ]
    wrapper = learn([(page, three(rows)) for page, rows in examples])
    assert_extracts(wrapper, [tree({"Birds": FILMS[:2], "Fish": FILMS[4:7]}, unlinked="Fish")])
