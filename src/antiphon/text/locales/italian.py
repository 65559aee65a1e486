"""Italian."""

from ..context import word_set
from .shared.gender import Gender
from .shared.language import Clock, table
from .shared.matching import Place
from .shared.romance import Romance


class Italian(Romance):
    lost_thought = "Scusa, ho perso il filo."
    conjunctions = word_set("e ma mentre o perché quando")
    function_words = word_set(
        "a al alla che con da dal dei del della di e ed era fra gli ha i il in la le lo ma nel non "
        "o per poi se si sono su tra un una è"
    )
    feminine = Gender("a|[sz]ione|tà", "notte chiave classe parte", "problema programma sistema")
    plural = "i"
    of = "di"
    halves = "mezzo", "mezza"

    signs = table(
        ". punto; , virgola; - a; : a; / al; ⁄ su; & e; + più; − meno; = uguale a; × per;"
        "÷ diviso; < meno di; > più di; ~ circa; # numero;"
        "≤ al massimo; ≥ almeno"
    )
    address_signs = table(". punto; @ chiocciola; - trattino; / barra; _ trattino basso")
    masculine_suffix = r"\.?º|°(?= (?:anno|giorno|grado|livello|piano|posto|turno)\b)"
    between = "tra|fra"
    titles = table(
        "sig. signor; sig.ra signora; dott. dottor; dott.ssa dottoressa; prof. professor;"
        "avv. avvocato; ing. ingegner; es. esempio"
    )
    abbreviations = table("ecc. eccetera; a.C. avanti Cristo; d.C. dopo Cristo")
    labels = table("n. numero; n° numero; pag. pagina; tel. telefono; art. articolo")
    hundredths = table("EUR centesimo centesimi; USD centesimo centesimi; CHF centesimo centesimi")
    money = "{major} e {minor}"

    numbered = "numero|pagina|capitolo|linea|binario|versione"
    date_cue = "il|dal|al|del"
    clock_cue = "alle|dalle|ore"
    code_cue = r"(?:codice|pin)(?: \p{L}+){0,3}:?"
    code_after = r" è il (?i:[st]uo|codice|pin)\b"
    phone_cue = r"(?:telefono|tel\.|cellulare)(?: \p{L}+){0,3}:?|chiam\w+ il"

    def with_unit(self, amount: str, template: str) -> str:
        return super().with_unit(amount, template).replace("una ora", "un'ora")

    def plural_of(self, part: str) -> str:
        return part[:-1] + "i"

    def clock(self, time: Clock, place: Place) -> str:
        hour = time.hour + 12 if time.half == "p" and time.hour < 12 else time.hour
        words = self.agreeing(hour, feminine=True) if hour == 1 else self.cardinal(hour)
        if time.minute:
            words += f" e {self.cardinal(time.minute)}"
        return f"{words} e {time.second} s" if time.second else words
