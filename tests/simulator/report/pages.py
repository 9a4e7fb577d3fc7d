"""Reads a report as a browser would, and a figure as its reader would."""

from html.parser import HTMLParser

from matplotlib.text import Text


class ParsedPage(HTMLParser):
    """`tags` holds (name, attributes), `rows` the cells of all tables, and `text` all that is shown."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.headings, self.text = [], [], [], ""
        self._open = None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._open = tag
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        if self._open != "style":
            self.text += data
        if self._open in ("td", "th"):
            self.rows[-1][-1] += data
        elif self._open == "h2":
            self.headings.append(data)

    def row(self, *first_cells):
        """The other cells of the first row that begins with these."""
        count = len(first_cells)
        return next(row[count:] for row in self.rows if tuple(row[:count]) == first_cells)


def words_in(figure):
    return {text.get_text() for text in figure.findobj(Text)}
