"""Portuguese."""

from ..context import word_set
from .shared.gender import Gender
from .shared.language import Clock, table
from .shared.matching import Place
from .shared.romance import Romance


class Portuguese(Romance):
    lost_thought = "Desculpe, perdi o fio da meada."
    conjunctions = word_set("e enquanto mas ou porque quando")
    function_words = word_set(
        "a ao aos as até com da das de depois do dos e ela ele em entre era está eu foi mais mas "
        "menos na nas no nos não o os ou para pela pelo por que se sem são um uma às é"
    )
    feminine = Gender(
        "a|[çs]ão|[çs]ões|dade|age[mn]",
        also="chave classe foto mulher noite parte vez",
        but="clima dia grama idioma mapa miligrama problema programa quilograma sistema tema",
    )
    halves = "meio", "meia"
    parts = ("terço",)

    signs = table(
        ". ponto; , vírgula; - a; : a; / por; ⁄ sobre; & e; + mais; − menos; = igual a; × vezes;"
        "÷ dividido por; < menos de; > mais de; ~ cerca de; # número;"
        "≤ no máximo; ≥ pelo menos"
    )
    address_signs = table(". ponto; @ arroba; - hífen; / barra; _ sublinhado")
    between = "entre"
    titles = table(
        "Sr. senhor; Sra. senhora; Srta. senhorita; Dr. doutor; Dra. doutora; Prof. professor;"
        "av. avenida; p._ex. por exemplo; aprox. aproximadamente"
    )
    abbreviations = table("etc. etcétera; a.C. antes de Cristo; d.C. depois de Cristo")
    labels = table("n.º número; nº número; pág. página; tel. telefone; art. artigo")
    hundredths = table("BRL centavo centavos; USD centavo centavos; EUR cêntimo cêntimos")
    money = "{major} e {minor}"

    numbered = "número|página|capítulo|linha|século|dia|versão"
    date_cue = "dia|em|até"
    clipped_weekday = "segunda|terça|quarta|quinta|sexta"
    clock_suffix = "horas|h"
    code_cue = r"(?:código|senha|pin|cep)(?: \p{L}+){0,3}:?"
    code_after = r" é (?:[ao] )?(?i:seu|sua|teu|código|senha|pin)\b"
    phone_cue = r"(?:telefone|tel\.|celular|telemóvel)(?: \p{L}+){0,3}:?|ligue para(?: o)?"
    phone = r"\d{4,5}-\d{4}(?<!(?:19|20)\d\d)"

    def clock(self, time: Clock, place: Place) -> str:
        hour = time.hour + 12 if time.half == "p" and time.hour < 12 else time.hour
        words = f"{hour} h"
        if time.minute:
            words = f"{self.agreeing(hour, feminine=True)} e {self.cardinal(time.minute)}"
        return f"{words} e {time.second} s" if time.second else words
