"""What files usually call their columns, best name first."""

from crschat.catalog.columns import Column


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_IDS = """item item_id parent_asin asin movie_id film_id business_id artist_id product_id book_id
    game_id app_id anime_id recipe_id track_id song_id album_id article_id restaurant_id place_id
    venue_id gmap_id isbn isbn13 sku item_no item_number item_code product_code stock_code iid"""
_NAMES = """name title item_name item_title product_name product_title movie_title movie_name
    film_title book_title business_name restaurant_name app_name game_name track_name song_name
    artist_name product movie film book game song track album restaurant artist
    titel titre titulo nom nombre nome naam"""

USER = Column(
    _names("""user user_id reviewer_id customer_id member_id client_id visitor_id account_id
        reader_id listener_id shopper_id buyer_id person_id profile_id uid user_name customer
        member client reviewer reader listener viewer person customer_name reviewer_name
        kunde benutzer utilisateur usuario cliente email session_id"""),
    required=True,
    flag="--user-column",
)
ITEM = Column(_names(f"{_IDS} {_NAMES}"), required=True, flag="--item-column")
"""The item that a rating or review is about, by id or by name. A bare `id` is the row's own."""
ITEM_ID = Column(_names(f"{_IDS} id code {_NAMES}"), required=True, flag="--id-column")
"""The same, in a file of items."""
NAME = Column(_names(_NAMES), flag="--name-column")
ATTRIBUTES = Column(
    _names("""attributes attribute genres genre tags tag categories category subcategory keywords
        labels class cuisines cuisine styles themes topics subjects moods mood shelves
        kategorie kategorien categorie categoria categorias genero generos"""),
    required=True,
    flag="--attribute-column",
    every=True,
)
RATING = Column(
    _names("""rating overall stars star_rating user_rating score user_score review_score liked like
        recommend recommended is_recommended voted_up thumbs_up label rate ratings grade vote
        bewertung sterne valoracion puntuacion calificacion nota"""),
    flag="--rating-column",
)
COUNT = Column(_names("weight plays play_count listen_count count quantity clicks views playtime"))
