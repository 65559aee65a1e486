"""Spanish."""

import regex

from ..context import word_set
from .shared.gender import Gender
from .shared.language import Clock, table
from .shared.matching import Place
from .shared.numerals import Number
from .shared.romance import Romance


class Spanish(Romance):
    lost_thought = "Perdón, he perdido el hilo."
    conjunctions = word_set("aunque cuando donde mientras o pero porque y")
    function_words = word_set(
        "a al antes así aquí como con contra cuando de del desde después donde durante e el ella "
        "ellos en entonces entre era es esa ese eso esta este esto está están fue ha hasta hay la "
        "las le les lo los luego mas me menos mi más ni no nos o para pero por porque pues que se "
        "será si sin sobre son su sus sí también te tiene tras tu u un una y ya yo él"
    )
    feminine = Gender(
        "a|[csx]i[oó]n|[dt]ad|tud|umbre|ie|triz",
        also="base calle carne cárcel clase clave flor foto frase fuente gente imagen imágen "
        "ley llave luces luz mano moto mujer nave noche nube opinion opinión parte pared razon "
        "razón red region región reunion reunión sede señal suite sucursal tarde torre veces vez",
        but="atleta clima cometa día diploma drama esquema gigabyte idioma mapa planeta poema pie "
        "problema programa síntoma sistema sofá tema tranvía turista",
    )
    masculine_suffix = r"\.?(?:º|ᵉʳ|e?ro?)|[dtmvn]o"
    feminine_suffix = r"\.?ª|e?ra|[dtmvn]a"
    halves = "medio", "media"
    parts = ("tercio",)

    signs = table(
        ". punto; , coma; - a; : a; / por; ⁄ sobre; & y; + más; − menos; = igual a; × por;"
        "÷ entre; < menos de; > más de; ~ aproximadamente; # número;"
        "≤ como máximo; ≥ al menos"
    )
    address_signs = table(". punto; @ arroba; - guion; / barra; _ guion bajo")
    between = "entre"
    titles = table(
        "Sr. señor; Sra. señora; Srta. señorita; Sres. señores; Dr. doctor; Dra. doctora;"
        "Dña. doña; Lic. licenciado; Ing. ingeniero; Prof. profesor; Sto. santo; Sta. santa;"
        "av. avenida; avda. avenida; C/ calle; p._ej. por ejemplo; aprox. aproximadamente;"
        "dpto. departamento; incl. incluido; vs. contra; máx. máximo; mín. mínimo"
    )
    abbreviations = table(
        "etc. etcétera; ud. usted; uds. ustedes; Vd. usted; EE._UU. Estados Unidos;"
        "EE._UU Estados Unidos; a._C. antes de Cristo; d._C. después de Cristo; Cía. compañía;"
        "dcha. derecha; izq. izquierda; izda. izquierda; y/o y o"
    )
    labels = table(
        "n.º número; nº número; n° número; núm. número; pág. página; págs. páginas; p. página;"
        "tel. teléfono; tfno. teléfono; art. artículo; cap. capítulo; vol. volumen; ext. extensión"
    )
    more_units = table("hs h; seg s; gr g; min. min")
    hundredths = table(
        "EUR céntimo céntimos; PEN céntimo céntimos; GBP penique peniques; USD centavo centavos;"
        "MXN centavo centavos; ARS centavo centavos; COP centavo centavos; CAD centavo centavos"
    )
    money = "{major} con {minor}"

    counted = r"(?:personas|habitantes|años|veces|unidades)\b"
    numbered = (
        "número|n\\.?º|página|capítulo|línea|puerta|paso|opción|planta|piso|sala|habitación|nivel"
        "|tomo|volumen|siglos?|año|día|terminal|andén|canal|grupo|fase|tipo|versión|artículo"
    )
    date_cue = "el|del|al|día|hasta|fecha:?|lunes|martes|miércoles|jueves|viernes|sábado|domingo"
    clock_cue = "las?"
    clock_suffix = r"horas|hrs?\.?|hs\.?|h"
    code_cue = r"(?:código|clave|pin|referencia|pedido|cuenta|c\.? ?p\.?)(?: \p{L}+){0,3}:?"
    code_after = r" es (?:el|la|su|tu) (?i:código|clave|pin|referencia|(?<=u )número)\b"
    phone_cue = r"(?:teléfono|tel\.|tfno\.|móvil|celular|whatsapp)(?: \p{L}+){0,3}:?|ll[aá]m\w+ al"
    phone = r"[6-9]\d\d \d{3} \d{3}"

    def agreeing(self, value: int, feminine: bool) -> str:
        words = super().agreeing(value, feminine)
        # CLDR leaves the thousands masculine: "doscientos mil".
        return regex.sub("ientos(?!.*illon)", "ientas", words) if feminine else words

    def first_day(self) -> str:
        return self.cardinal(1) if self.locale.territory == "ES" else super().first_day()

    def whole(self, number: Number, place: Place) -> str:
        if number.value in (1, 21) and place.follows("a las?|es la|son las"):  # the hour
            return self.agreeing(number.value, feminine=True)
        return super().whole(number, place)

    def ordinal(self, value: int, place: Place) -> str:
        before_noun = self.counted_noun(place).islower()
        return self.spell(value, "ordinal-masculine" + ("-adjective" if before_noun else ""))

    def clock(self, time: Clock, place: Place) -> str:
        words = self.agreeing(time.hour, feminine=True)
        if time.minute:
            words += f" y {self.cardinal(time.minute)}"
        elif not 1 <= time.hour <= 12:
            words += " horas"
        if time.second:
            words += f" con {time.second} s"
        if time.half == "a":
            return words + (" de la noche" if time.hour == 12 else " de la mañana")
        if time.half == "p":
            return words + (" de la noche" if 8 <= time.hour < 12 else " de la tarde")
        return words
