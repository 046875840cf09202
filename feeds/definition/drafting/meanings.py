"""What the name of a field or a column means, such as that `InvoiceNo` and `order_id` are the same thing."""

import re
import unicodedata
from functools import lru_cache

SAME_WORDS = {
    "id": "no nr num number ref reference identifier code cd key",
    "order": "orders invoice invoices transaction transactions purchase purchases sale sales receipt",
    "return": "returns refund refunds",
    "product": "products item items article lineitem stock variant",
    "line": "lines row",
    "customer": "customers client user buyer persona member shopper",
    "quantity": "qty units",
    "amount": "amt",
    "time": "date datetime timestamp at on day tm ts",
    "created": "creation placed ordered",
    "updated": "update modified changed",
    "email": "mail",
    "color": "colour",
}
CANONICAL = {word: same for same, words in SAME_WORDS.items() for word in words.split()}
NOISE = {"doc", "internal", "the", "of", "e", "crncy", "utc"}

# Whole names in German, French, Spanish, Italian, Portuguese and Dutch, with no accents, spaces or "of".
TRANSLATIONS = {
    "order id": "bestellnummer bestellnr auftragsnummer rechnungsnummer belegnummer numerocommande numeropedido "
    "idpedido numeroordine bestelnummer ordernummer",
    "order time": "bestelldatum auftragsdatum rechnungsdatum datecommande fechapedido dataordine datapedido "
    "besteldatum orderdatum",
    "time": "datum fecha",
    "customer id": "kundennummer kundennr numeroclient idcliente codicecliente klantnummer",
    "sku": "artikelnummer artikelnr codearticle codigoproducto codicearticolo codigoproduto",
    "product name": "bezeichnung artikelbezeichnung artikelname produktname designation libelle nomproduit "
    "nombreproducto nomeprodotto nomeproduto productnaam",
    "quantity": "menge anzahl quantite cantidad quantita quantidade aantal",
    "unit price": "einzelpreis stuckpreis prixunitaire preciounitario prezzounitario precounitario stukprijs",
    "price": "preis prix precio prezzo preco prijs",
    "currency": "wahrung waehrung devise moneda valuta moeda",
    "brand": "marke hersteller marque marca merk",
    "category": "kategorie warengruppe categorie categoria",
}
ENGLISH = {name: english for english, names in TRANSLATIONS.items() for name in names.split()}
JOINING_WORDS = {"de", "del", "di", "do", "du"}

# For each meaning, its names in canonical words. Among columns, an earlier name is the better match.
MEANINGS = {
    "order": "order id, return id, order",
    "time": "order time, created time, order created, created, action time, event time, time, paid time",
    "changed": "updated time, last updated, updated, last updated time",
    "lines": "product, line, line product, order line, order product",
    "sku": "sku, product sku, sku id, product id",
    "name": "product name, product title, name, title, product description, description",
    "quantity": "quantity, product quantity, quantity created, order quantity",
    "price": "unit price, unit order price, product price, price",
    "revenue": "line total, line amount, line revenue, revenue, product revenue, price paid, total order price",
    "total": "order total, grand total, total, total amount, order amount, total price, amount",
    "customer": "customer id, customer",
    "email": "email, customer email, email address",
    "currency": "currency, currency id, order currency",
    "brand": "brand, product brand, brand name, vendor, manufacturer",
    "category": "category, product category, category name, category path, product type",
    "status": "order status, status, financial status",
    "url": "url, page url, page path, page, path, page location",
    "views": "views, page views, pageviews, screen page views",
    "term": "term, search term, query, search query, keyword",
    "searches": "searches, search count, total searches",
}
NAMES = {meaning: names.split(", ") for meaning, names in MEANINGS.items()}
MEANING_OF = {name: meaning for meaning, names in NAMES.items() for name in names}


@lru_cache(maxsize=20_000)
def plain(name: str) -> str:
    """A name in canonical words: `InvoiceNo` gives `order id`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).casefold()
    words = re.findall(r"[^\W_]+", spaced)
    joined = unicodedata.normalize("NFKD", "".join(word for word in words if word not in JOINING_WORDS))
    if english := ENGLISH.get("".join(letter for letter in joined if not unicodedata.combining(letter))):
        return english
    return " ".join(dict.fromkeys(CANONICAL.get(word, word) for word in words if word not in NOISE))


def meaning_of(name: str) -> str | None:
    return MEANING_OF.get(plain(name))
