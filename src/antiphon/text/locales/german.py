"""German. A number's ending follows the article or the preposition before it."""

import regex
from babel import Locale

from ..context import word_set
from .shared.calendar import written_date
from .shared.gender import Gender
from .shared.language import Clock, Language, table
from .shared.matching import Found, Place
from .shared.numerals import Number

_FEMININE = Gender(
    "e|ung|heit|keit|schaft|ion|tät|ik|ei|enz|erin|zahl|zeit|nacht|fahrt",
    also="antwort etage frau hand liga mail nummer person pizza portion stadt tür welt",
    but="auge byte ei ende gebäude gigabyte junge käse kilobyte kunde megabyte name terabyte "
    "wochenende",
)
_NEUTER = Gender(
    "chen|lein|ment|um|jahr|zimmer|gramm|byte|bit|stück|buch|haus|spiel|mal|hundert|geschoss",
    also="auto bett bier ei ende gebäude glas grad kapitel kilo kind og paar paket pfund prozent "
    "quartal semester ticket tor volt watt wochenende",
    but="kuchen moment raum",
)
_DATIVE = "ab|an|aus|bei|in|mit|nach|seit|unter|von|vor|zu|binnen|innerhalb|während"
_ACCUSATIVE = r"für|um|ohne|durch|gegen|über|auf|(?:dauer|koste|brauch|benötig|hab|gib)\w+|hat"
_DETERMINER = "k?ein|[mds]ein|ihr|unser|euer|eur|jed|dies"
_WEAK = rf"am|im|vom|zum|zur|beim|de[mns]|(?:{_DETERMINER})e[mn]|(?:k?|[mds])eine[rs]|ihre[rs]"
# An earlier ordinal that shares the article: "am 3. und 4. Mai", "am Montag, 3. Mai".
_SHARED = r"(?: ?\d+\.[\d.]*(?:,| ?-| und| oder| bis)| \w+(?:tag|woch),)*"
_ORDERED = (
    "Platz|Stock|Etage|Klasse|Preis|Auflage|Jahrhundert|Quartal|Advent|Liga|Bundesliga|OG|Mal"
)


class German(Language):
    lost_thought = "Entschuldigung, ich habe den Faden verloren."
    conjunctions = word_set("aber denn oder sondern und weil wenn während")
    function_words = word_set(
        "aber alle alles als also am an auch auf aus außerdem bei bis bitte da dabei dafür daher "
        "damit danach danke dann das dazu dein deine dem den denn der deshalb die dies diese "
        "dieser dieses doch dort du ein eine er es falls für gibt haben hat heute hier ich ihr "
        "ihre im in ist ja jetzt kann kannst können leider man mein meine mit möchten möchtest "
        "nach nein nicht noch nun nur oder sein seine sie sind so soll um und unser unsere viel "
        "viele vielen von vor wann warum was weitere welche wenn wer wie wir wo zu zum zur"
    )

    signs = table(
        ". Punkt; , Komma; - bis; : zu; / pro; ⁄ von; & und; + plus; − minus; = gleich; × mal;"
        "÷ geteilt durch; < unter; > über; ~ etwa; # Nummer; § Paragraf;"
        "≤ höchstens; ≥ mindestens"
    )
    address_signs = table(". Punkt; @ at; - Bindestrich; / Schrägstrich; _ Unterstrich")
    between = "zwischen"
    titles = table(
        "Dr. Doktor; Prof. Professor; Hr. Herr; St. Sankt; z._B. zum Beispiel; d._h. das heißt;"
        "u._a. unter anderem; z._T. zum Teil; v._a. vor allem; i._d._R. in der Regel;"
        "u._U. unter Umständen; bzw. beziehungsweise; ca. circa; ggf. gegebenenfalls;"
        "evtl. eventuell; inkl. inklusive; exkl. exklusive; zzgl. zuzüglich; vgl. vergleiche;"
        "bspw. beispielsweise; bzgl. bezüglich; mind. mindestens; max. maximal; vs. gegen;"
        "geb. geboren; sog. sogenannte; gem. gemäß"
    )
    abbreviations = table(
        "usw. und so weiter; etc. et cetera; MwSt. Mehrwertsteuer; Str. Straße; Hbf. Hauptbahnhof;"
        "Hbf Hauptbahnhof; v._Chr. vor Christus; n._Chr. nach Christus; Jh. Jahrhundert;"
        "o._Ä. oder Ähnliches; Mio. Millionen; Mrd. Milliarden; und/oder und oder"
    )
    labels = table("Nr. Nummer; S. Seite; Tel. Telefon; Abs. Absatz; Art. Artikel; Kap. Kapitel")
    more_units = table("Std h; Min min; Sek s; min. min; qm m²")
    head_word = -1
    hundredths = table("EUR Cent Cent; USD Cent Cent; CHF Rappen Rappen; GBP Penny Pence")
    money = "{major} {cents}"

    counted = r"(?:Menschen|Personen|Einwohner|Jahre|Stück)n?\b"
    numbered = r"nummer|nr\.|seite|kapitel|linie|gleis|schritt|option|band|teil|version|platz|raum"
    date_cue = "am|vom|zum|bis|den|dem"
    clock_suffix = "Uhr"
    code_cue = (
        r"(?:\w*code|pin|plz|postleitzahl|\w+nummer)(?: (?:ist|lautet))?:?"
        r"|\w*(?:stra(?:ß|ss)e|str\.|platz|weg|allee) \d+[a-z]?,"
    )
    code_after = r" ist (?i:(?:d(?:er|ie)|deine?|ihre?) (?:\w*code|pin|\w*nummer))\b"
    phone_cue = (
        r"(?:telefon\w*|tel\.|rufnummer|handy\w*|notruf)(?: \p{L}+){0,2}:?|wählen? (?:sie )?die"
    )

    def __init__(self, locale: Locale) -> None:
        super().__init__(locale)
        self._is_swiss = locale.territory in ("CH", "LI")
        if self._is_swiss:
            self.currencies["Fr."] = "CHF"  # elsewhere it is Friday

    def opens_sentence(self, word: str) -> bool:
        """Every noun has a capital, so one shows nothing."""
        return word[:1].isupper() and word.lower() in self.function_words

    def keeps_stop(self, core: str) -> bool:
        return bool(regex.fullmatch(r"(?:[\d.]+[-/])?\d{1,3}(?:\.\d\d?)?|.+[Ss]tr", core))

    def decimals(self, number: Number) -> str:
        if self._is_swiss:  # they write a point, and say "Komma"
            return f"{self.signs[',']} {self.digits(number.decimals)}"
        return super().decimals(number)

    def _article_ending(self, noun: str, place: Place) -> str:
        """Of "ein" before the noun."""
        if noun in _FEMININE:
            return "er" if place.follows(_DATIVE) else "e"
        if place.follows(_DATIVE):
            return "em"
        return "en" if noun not in _NEUTER and place.follows(_ACCUSATIVE) else ""

    def whole(self, number: Number, place: Place) -> str:
        noun = self.counted_noun(place)
        counts = noun[:1].isupper() and not place.follows(self.numbered)
        is_cued = place.follows(rf"jahre?s?|seit|1[89]\d\d bis|{self.month}\.?")
        is_dated = is_cued and not self.is_counting(place)
        if 1100 <= number.value <= 1999 and not number.grouped and (is_dated or not counts):
            return self.spell(number.value, "numbering-year")
        if number.value == 1 and place.match(r" (?:bis|oder) \d+ \p{Lu}"):
            return "eins" if place.follows(self.numbered) else "ein"
        if number.value != 1 or not counts:
            return self.cardinal(number.value)
        return "ein" if noun == "Uhr" else "ein" + self._article_ending(noun, place)

    def _ordinal_ending(self, noun: str, place: Place) -> str:
        """The name of CLDR's rule set ends in it."""
        is_feminine = noun in _FEMININE
        if place.follows(rf"(?:{_WEAK}|(?:{_DATIVE}|auf) der){_SHARED}"):
            return "-n"
        if place.follows(f"(?:der|jeder|dieser){_SHARED}"):
            return "-n" if is_feminine else ""
        if is_feminine:
            return "-r" if place.follows(_DATIVE) else ""
        if place.follows(f"(?:die|das|ins|jedes|dieses){_SHARED}"):
            return ""
        if place.follows(rf"(?:ab|seit|nach|von|mit){_SHARED}"):
            return "-m"
        if noun in _NEUTER:
            return "-s"
        return "-n" if place.follows(f"(?:bis|für){_SHARED}") else "-r"

    def ordinal(self, value: int, place: Place) -> str:
        if not place.before and not place.text:
            return self.spell(value, "ordinal")
        noun = place.match(r"(?:[-/ ]|\d+\.|und |oder |bis )*(\p{L}*)")
        return self.spell(value, "ordinal" + self._ordinal_ending(noun[1] if noun else "", place))

    def _read_ordinal(self, place: Place) -> Found | None:
        """A full stop after a number may also only end the sentence."""
        if not (match := place.match(r"(\d{1,3})\.(?!\d|-(?!\d)|\.)")) or not int(match[1]):
            return None
        value, after = int(match[1]), place.with_text(place.text[match.end() :])
        is_named = after.match(rf" ?(?:{self.month}|(?:{_ORDERED})\b)")
        is_paired = after.match(r"(?: ?[-/] ?|,? | (?:und|oder|bis)(?: zum| am)? )\d+\.")
        if place.starts_line and after.text and not (is_named or is_paired):  # an item of a list
            return Found(self.spell(value, "ordinal-n") + "s,", match.end(), "abbreviates")
        has_article = place.follows(rf"(?:{_WEAK}|der|die|das|ins|(?:{_DETERMINER})\w*){_SHARED}")
        is_day = value <= 31 and place.follows(rf"(?:am|vom|zum|de[mn]){_SHARED}")
        goes_on = after.match(r",| \p{Ll}")
        if is_named or is_paired or is_day or goes_on or (has_article and self.counted_noun(after)):
            return Found(self.ordinal(value, after), match.end())
        return None

    def read_own(self, place: Place) -> Found | None:
        if match := place.match(r"\d\d?\. \d\d?\. [12]\d{3}(?!\d)"):
            return Found(match[0].replace(" ", ""), match.end(), reread=True)
        if match := place.match(r"(\d\d?)\.(\d\d?)\.(?!\d)"):  # "am 3.5."
            is_sure = place.follows(rf"(?:{self.date_cue}|ab|der){_SHARED}|-") or len(match[0]) == 6
            date = written_date(self, "", match[2], match[1])
            if date and (is_sure or place.skip(match.end()).match(r"-| \p{Ll}")):
                return Found(date, match.end(), reread=True)
        if match := place.match(r"(\d{1,4})(?:-?(er|mal|fach|\w+ig)(e[mnrs]?|n)?| ?x(?! ?\d))\b"):
            value, suffix = int(match[1]), (match[2] or "mal") + (match[3] or "")
            stem = self.spell(value, "numbering-year" if match[2] == "er" else "cardinal-neuter")
            return None if any(map(str.isdecimal, suffix)) else Found(stem + suffix, match.end())
        if match := place.match(r"(?i)(\p{L}+(?:-S|s))tr\."):  # "Hauptstr."
            return Found(match[1] + "traße", match.end())
        if match := place.match(r"(\d\d?):([0-5]\d) (Std\.?|Stunden|h|Min\.?|Minuten|min)(?!\w)"):
            large, small = ("min", "s") if match[3][0] in "Mm" else ("h", "min")
            rest = f"{int(match[2])} {small}" if int(match[2]) else ""
            return Found(f"{match[1]} {large} {rest}", match.end(), reread=True)
        return self._read_ordinal(place)

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        noun = self.counted_noun(place)
        if (top, bottom) == (1, 2) and noun[:1].isupper():
            ending = self._article_ending(noun, place)
            strong = "es" if noun in _NEUTER else "er"
            return f"ein{ending} halb{ {'': strong, 'e': 'e'}.get(ending, 'en') }"
        part = "halb" if bottom == 2 else self.spell(bottom, "ordinal").title() + "l"
        return f"{self.spell(top, 'cardinal-neuter')} {part}"

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        part = self.fraction(top, bottom, Place("", ""))
        return self.spell(whole, "cardinal-neuter") + part.replace(" ", "").lower()

    def clock(self, time: Clock, place: Place) -> str:
        words = f"{time.hour + 12 if time.half == 'p' and time.hour < 12 else time.hour} Uhr"
        if time.minute:
            words += " " + self.cardinal(time.minute)
        return f"{words} und {time.second} s" if time.second else words

    def roman(self, value: int, place: Place) -> str:
        article = "die" if place.text.endswith(("a", "beth")) else "der"
        return f"{article} {self.spell(value, 'ordinal').title()}"
