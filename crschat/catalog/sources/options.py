"""What a user can say about their files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scipy.sparse import csr_array

from crschat.catalog import interactions, items, likes
from crschat.catalog.raw import Items, ones
from crschat.catalog.report import Report
from crschat.catalog.tables import Column, Columns, Headerless, open_table
from crschat.errors import CrschatError
from crschat.progress import Progress


@dataclass(frozen=True)
class Options:
    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None
    id_column: str | None = None
    name_column: str | None = None
    attribute_columns: tuple[str, ...] = ()
    attribute_separator: str | None = None
    min_rating: float | None = None
    tags: tuple[Path, ...] = ()
    link: str | None = None
    link_column: str | None = None
    keep_unavailable: bool = False

    def refuse(self, source: str) -> None:
        """For a source whose layout leaves nothing to choose."""
        if self != Options():
            raise CrschatError(
                f"{source} data have fixed columns and no ratings: drop those flags."
            )

    def read_items(
        self,
        path: Path,
        report: Report,
        progress: Progress,
        usual: Columns = items.COLUMNS,
        *,
        separator: str | None = None,
        layout: Headerless | None = None,
        published: bool = False,
        bands: bool = False,
        may_be_empty: bool = False,
    ) -> Items:
        item = usual["item"]
        if self.item_column:  # both files mostly call the id the same
            item = replace(item, names=(self.item_column, *item.names))
        columns = {
            "item": item.named(self.id_column),
            "name": usual["name"].named(self.name_column),
            "attributes": usual["attributes"].named(*self.attribute_columns),
        }
        # Each column that the user names must be there, not just one of them.
        if len(self.attribute_columns) > 1:
            each = {name: usual["attributes"].named(name) for name in self.attribute_columns}
            with open_table(path, each, layout=layout):
                pass
        how = items.Reading(
            self.attribute_separator or separator,
            layout,
            published,
            published or bool(self.id_column),
            self.tags,
            self.link,
            self.link_column,
            self.keep_unavailable,
            bands,
            may_be_empty,
        )
        return items.read_items(path, report, progress, columns, how)

    def read_likes(
        self,
        paths: Sequence[Path],
        catalog: Items,
        report: Report,
        progress: Progress,
        layout: Headerless | None = None,
        regulars: Collection[str] = (),
    ) -> tuple[list[str], csr_array, csr_array]:
        if not paths:
            report.note("No interactions, so recommendations rest on attributes alone")
            nothing = ones([], [], (0, len(catalog.ids)))
            return [], nothing, nothing
        named = {"user": self.user_column, "item": self.item_column, "rating": self.rating_column}
        columns = {
            role: column.named(named.get(role)) for role, column in interactions.COLUMNS.items()
        }
        if self.rating_column == "none":
            columns["rating"] = Column(())
        return likes.read_likes(
            paths,
            catalog,
            report,
            progress,
            columns,
            min_rating=self.min_rating,
            layout=layout,
            regulars=regulars,
        )
