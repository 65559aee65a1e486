"""French."""

from collections.abc import Mapping

import regex

from ..context import word_set
from .english.roman import is_numeral, numeral_value
from .shared.gender import Gender
from .shared.language import Clock, table
from .shared.matching import BOUNDARY, Found, Place
from .shared.romance import Romance


class French(Romance):
    lost_thought = "Pardon, j'ai perdu le fil."
    conjunctions = word_set("alors car donc et lorsque mais ou parce puis quand")
    function_words = word_set(
        "a alors après au aux avant avec car ce cela ces cette chez comme contre dans de depuis "
        "des donc du elle elles en ensuite entre est et fait font il ils je la le les mais moins "
        "ne nous on ou où par pas plus pour pourquoi puis quand que qui sans se sera si son sont "
        "sous sur tu un une vers voici vous à était"
    )
    feminine = Gender(
        "[tsx]ion|té|ée|ure|[ae]nce|ette|elle|ie|ise|ère|ine|ille|sse|[au]de|nne|nde|ute|[ao]ire"
        "|che|ole|ue|ante|ente|ace|ape",
        also="boîte carte chambre chose clé couronne dose eau femme fois goutte image lettre "
        "ligne livre main maison note nuit offre page part pièce pizza photo pomme porte "
        "réponse salle table tâche tarte visite voix zone étoile école équipe",
        but="anniversaire commentaire comité côté dimanche disque domaine été exemplaire "
        "formulaire grade horaire incendie lycée magazine monde musée partenaire risque "
        "salaire silence stade",
    )
    masculine_suffix = "(?:er|ᵉʳ|i?[èe]me|e|ᵉ|nd)s?"
    feminine_suffix = "(?:[èe]?re|ʳᵉ|nde)s?"
    halves = "un demi", "une demi"
    parts = "tiers", "quart"

    signs = table(
        ". point; , virgule; - à; : à; / par; ⁄ sur; & et; + plus; − moins; = égale; × fois;"
        "÷ divisé par; < moins de; > plus de; ~ environ; # numéro;"
        "≤ au plus; ≥ au moins"
    )
    address_signs = table(". point; @ arobase; - tiret; / barre; _ tiret bas")
    between = "entre"
    titles = table(
        "M. monsieur; MM. messieurs; Mr. monsieur; Mme madame; Mmes mesdames; Mlle mademoiselle;"
        "Dr docteur; Dr. docteur; Pr professeur; St saint; Ste sainte; av. avenue; bd boulevard;"
        "boul. boulevard; p._ex. par exemple; ex. exemple; c.-à-d. c'est-à-dire; cf. voir;"
        "env. environ; max. maximum; vs contre; rdv rendez-vous"
    )
    abbreviations = table(
        "etc. et cetera; av._J.-C. avant Jésus-Christ; apr._J.-C. après Jésus-Christ;"
        "s.v.p. s'il vous plaît; svp s'il vous plaît; Cie compagnie; et/ou et ou"
    )
    labels = table(
        "n° numéro; nº numéro; p. page; pp. pages; tél. téléphone; art. article; chap. chapitre;"
        "vol. volume"
    )
    more_units = table("mn min; Ko kB")
    more_currencies: Mapping[str, str] = {"$ CA": "CAD", "$ US": "USD"}
    hundredths = table(
        "EUR centime centimes; CHF centime centimes; USD cent cents; CAD cent cents;GBP penny pence"
    )
    money = "{major} {cents}"

    counted = r"(?:personnes|habitants|ans|fois)\b"
    numbered = "numéro|n[°º]|page|chapitre|ligne|porte|étape|option|salle|chambre|tome|acte|version"
    date_cue = "le|du|au|date ?:?|lundi|mardi|mercredi|jeudi|vendredi|samedi|dimanche"
    clock_suffix = "heures?|h"
    code_cue = r"(?:code(?! postal)|pin|référence|commande|dossier)(?: \p{L}+){0,3} ?:?"
    code_after = r" est (?:l[ae]|t(?:a|on)|votre) (?i:code|pin|référence|(?<!le )numéro)\b"
    phone_cue = r"(?:téléphone|tél\.|portable)(?: \p{L}+){0,3} ?:?|(?:appel|compos)\w+ le"
    phone = r"\d{3} \d{3}-\d{4}"

    def cardinal(self, value: int) -> str:
        return super().cardinal(value).replace("-et-", " et ")

    def agreeing(self, value: int, feminine: bool) -> str:
        return super().agreeing(value, feminine).replace("-et-", " et ")

    def ordinal(self, value: int, place: Place) -> str:
        return super().ordinal(value, place).replace("cent-et-", "cent ").replace("-et-", " et ")

    def linked(self, noun: str) -> str:
        return f"d'{noun}" if regex.match("[aeiouéèêîœh]", noun) else f"de {noun}"

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        if bottom == 2 and not (top == 1 and self.counted_noun(place)):
            return f"{self.cardinal(top)} demi"
        return super().fraction(top, bottom, place)

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        return regex.sub("et une? demi", "et demi", super().mixed_number(whole, top, bottom, place))

    def phone_group(self, written: str) -> str:
        """In pairs, except in Canada."""
        if self.locale.territory == "CA":
            return self.digits(written)
        groups = [written] if len(written) <= 3 else regex.findall(r"^\d(?=(?:..)+$)|..", written)
        return ", ".join(map(self._with_zeros, groups))

    def _with_zeros(self, group: str) -> str:
        rest = group.lstrip("0")
        return f"{self.digits(group.removesuffix(rest))} {self.cardinal(int(rest)) if rest else ''}"

    def clock(self, time: Clock, place: Place) -> str:
        words = f"{time.hour + 12 if time.half == 'p' and time.hour < 12 else time.hour} h"
        if time.minute:
            words += " " + self.agreeing(time.minute, feminine=True)
        return f"{words} et {time.second} s" if time.second else words

    def roman(self, value: int, place: Place) -> str:
        return self.cardinal(value) if value > 1 else ""

    def read_own(self, place: Place) -> Found | None:
        if match := place.match(r"(\d\d?) ?h ([0-5]\d)(?![\d%]|[.,]\d| ?m(?:in\w*|n)\b)"):
            return Found(f"{match[1]}:{match[2]}", match.end(), reread=True)
        if match := place.match(rf"2(?:n?d|ⁿ?ᵈ)([eᵉ]?)[sˢ]?{BOUNDARY}"):
            return Found("seconde" if match[1] else "second", match.end())
        match = place.match(rf"([IVX]+)(e|ème|ᵉ|er|re){BOUNDARY}")  # "XIXe", "Ier"
        if match and is_numeral(match[1]) and (match[1] == "I") == (match[2] in ("er", "re")):
            return Found(f"{numeral_value(match[1])}{match[2]}", match.end(), reread=True)
        return super().read_own(place)
