"""The roles that a column can have, each with what files usually call it, best name first."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from crschat.catalog.tables.cells import text_of

# RecBole writes "user_id:token"; people write "Rating (1-5)".
_ANNOTATION = re.compile(r":(?:token|float)(?:_seq)?$|(?<=\w)\s*[(\[].*[)\]]$")


@dataclass(frozen=True)
class Column:
    names: tuple[str, ...]
    """What files call it, best first. Case, accents, spaces and punctuation do not count."""
    required: bool = False
    flag: str | None = None
    """The option that names it, for the message when it is missing."""
    every: bool = False
    """Take every column that matches, as a list."""

    def named(self, *names: str | None) -> "Column":
        """This column under the names that the user gave, if they gave any."""
        given = tuple(name for name in names if name)
        return replace(self, names=given, required=True) if given else self

    def among(self, header: Sequence[str]) -> list[int]:
        """Its positions. One that is not `every` may be there twice."""
        places: dict[str, list[int]] = {}
        for at, name in enumerate(header):
            places.setdefault(name_key(name), []).append(at)
        found: list[int] = []
        for name in self.names:
            if (alike := places.get(name_key(name))) and (self.every or not found):
                found += [at for at in alike if header[at] == name] or alike
        return list(dict.fromkeys(found))


Columns = Mapping[str, Column]


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    plain = _ANNOTATION.sub("", unicodedata.normalize("NFKC", text_of(name)[:200]))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", plain.casefold())))


def words_of(name: str) -> str:
    """A column's name as it is said: "minPlayers" and "Min_Players (n)" are "min players"."""
    plain = _ANNOTATION.sub("", text_of(name)[:200])
    return " ".join(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[_.]", " ", plain).lower().split())


def _called(names: str, **more: Any) -> Column:
    return Column(tuple(names.split()), **more)


_OWN_IDS = """item item_id parent_asin asin movie_id film_id product_id book_id game_id app_id
    anime_id recipe_id track_id song_id article_id isbn isbn13 sku item_no item_number item_code
    product_code stock_code iid"""
# These are as often the id of what an item belongs to, so a bare `id` goes before them.
_OWNERS_IDS = "album_id business_id artist_id restaurant_id place_id venue_id gmap_id"
_VARIANTS_IDS = "variant_sku lineitem_sku variant_id variation_id"
_NAMES = """name title item_name item_title product_name product_title movie_title movie_name
    film_title book_title business_name restaurant_name app_name game_name track_name song_name
    artist_name product movie film book game song track album restaurant artist
    titel titre titulo nom nombre nome naam"""

USER = _called(
    """user user_id reviewer_id customer_id member_id client_id visitor_id account_id
        reader_id listener_id shopper_id buyer_id person_id profile_id uid user_name customer
        member client reviewer reader listener viewer person customer_name reviewer_name
        kunde benutzer utilisateur usuario cliente email customer_email billing_email
        session_id""",
    required=True,
    flag="--user-column",
)
ITEM = _called(
    f"{_OWN_IDS} {_OWNERS_IDS} handle {_VARIANTS_IDS} lineitem_name {_NAMES}",
    required=True,
    flag="--item-column",
)
"""The item that a rating or review is about, by id or by name. A bare `id` is the row's own."""
ITEM_ID = _called(
    f"{_OWN_IDS} id handle slug uuid {_OWNERS_IDS} {_VARIANTS_IDS} code {_NAMES}",
    required=True,
    flag="--id-column",
)
"""The same, in a file of items."""
NAME = _called(_NAMES, flag="--name-column")
ATTRIBUTES = _called(
    """attributes attribute genres genre tags tag categories category subcategory keywords
        labels class cuisines cuisine styles themes topics subjects moods mood shelves
        bookshelves mechanics kategorie kategorien categorie categoria categorias genero
        generos""",
    required=True,
    flag="--attribute-column",
    every=True,
)
RATING = _called(
    """rating overall stars star_rating user_rating score user_score review_score liked like
        recommend recommended is_recommended voted_up thumbs_up label rate ratings grade vote
        reaction verdict bewertung sterne valoracion puntuacion calificacion nota""",
    flag="--rating-column",
)
MAKER = _called(
    """artist artist_name author authors brand vendor maker manufacturer producer winery
        brewery director developer publisher album city year release_year vintage""",
    every=True,
)
"""What tells two items of one name apart."""

INTERACTIONS = {
    "user": USER,
    "item": ITEM,
    "rating": RATING,
    # `weight` is last, since in a shop's orders it is the parcel's.
    "count": _called("""plays play_count listen_count count quantity qty lineitem_quantity units
        menge cantidad amount clicks views playtime weight"""),
    "time": _called("""rated_at date_rated rated_on rating_date timestamp unix_review_time
        review_date review_time updated_at created_at datetime date time datum fecha"""),
    "returned": _called("returned is_returned refunded is_refunded return cancelled canceled"),
    "status": _called("""financial_status order_status status event event_type action
        transaction_type type"""),
    "order": _called("""order_id order_number order_no order invoice invoice_no receipt
        transaction_id"""),
    "item's name": _called("lineitem_name item_name product_name product_title"),
}
"""All that is read from a file of interactions. The name serves where an item has no id."""

# What a shop says about its products.
PARENT = _called("parent parent_id parent_sku item_group_id")
KIND = _called("type product_type product_category")
DESCRIPTION = _called("description body body_html short_description summary overview synopsis")
LINK = _called("url link permalink product_url product_link item_url website")
SIMILAR = _called("similar similar_to similar_items similar_artists similar_products")
SHOWN = _called("published is_published visible is_visible active is_active enabled")
STATE = _called("status post_status visibility visibility_in_catalog catalog_visibility")
IN_STOCK = _called("in_stock is_in_stock stock_status availability available is_available")
STOCK = _called("stock stock_quantity stock_qty inventory inventory_quantity variant_inventory_qty")
BACKORDERS = _called("backorders backorders_allowed inventory_policy variant_inventory_policy")
STOCK_KEEPER = _called("inventory_tracker variant_inventory_tracker")

NUMBERS = {
    "price": _called("""sale_price price variant_price regular_price unit_price retail_price
        list_price price_usd price_eur price_gbp preis prix precio prezzo"""),
    "year": _called("""year release_year vintage original_publication_year publication_year
        year_published year_of_publication release_date publication_date jahr annee"""),
    "runtime": _called("""runtime runtime_minutes running_time minutes duration_minutes
        duration_min length_minutes playing_time play_time"""),
    "pages": _called("pages num_pages number_of_pages page_count"),
    # Not `popularity`, which is as often a rank.
    "fame": _called("fame listeners units_sold total_sales"),
}
"""Each becomes the fact of its name. Where a row has several columns for one, the first counts."""


PREPOSITIONS = {
    "by": _called("""author authors book_author writer artist composer director directors designer
        developer publisher studio brand vendor maker manufacturer producer winery brewery"""),
    "from": _called("country countries origin country_of_origin region province"),
    "with": _called("cast actor actors starring ingredient ingredients"),
}
"""The columns whose values are asked about with a preposition: "something by Ann Brown"."""
