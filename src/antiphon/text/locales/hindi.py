"""Hindi."""

from ..context import word_set
from .shared.language import Clock, Language, table
from .shared.matching import BOUNDARY, Found, Place
from .shared.numerals import Number

_IRREGULAR = table("1ल पहल; 2र दूसर; 3र तीसर; 4थ चौथ; 6ठ छठ")  # ordinals, less their last vowel


class Hindi(Language):
    lost_thought = "माफ़ कीजिए, मैं अपनी बात भूल गया।"
    conjunctions = word_set("और लेकिन क्योंकि या")

    signs = table(
        ". दशमलव; - से; : अनुपात; / प्रति; ⁄ बटा; & और; + प्लस; − माइनस; = बराबर; × गुणा; ÷ भाग;"
        "< से कम; > से अधिक; ~ लगभग; # नंबर;"
        "≤ अधिकतम; ≥ कम से कम"
    )
    address_signs = table(". डॉट; @ ऐट; - डैश; / स्लैश; _ अंडरस्कोर")
    titles = table("डॉ. डॉक्टर; डॉ॰ डॉक्टर; प्रो. प्रोफ़ेसर")
    more_units = table("किमी km; किग्रा kg; सेमी cm")
    more_currencies = table("रु. INR; रु INR")
    head_word = -1
    familiar_names = table("GBP पाउंड")
    hundredths = table("INR पैसा पैसे; USD सेंट सेंट; EUR सेंट सेंट")

    clock_suffix = "बजे"
    code_cue = r"(?:कोड|ओटीपी|पिन|otp|pin)(?: है)?:?"
    code_after = r" (?:है )?आपका (?i:कोड|ओटीपी|पिन|otp|pin)"
    phone_cue = r"(?:फ़ोन|फोन|मोबाइल)(?: नंबर)?(?: है)?:?"
    phone = r"[6-9]\d{4}[ -]\d{5}"

    def whole(self, number: Number, place: Place) -> str:
        """Years before 2000 go by hundreds."""
        hundreds, rest = divmod(number.value, 100)
        if 11 <= hundreds <= 19 and not number.grouped and not self.is_counting(place):
            return f"{self.cardinal(hundreds)} सौ {self.cardinal(rest) if rest else ''}"
        return self.cardinal(number.value)

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        return f"{self.cardinal(top)} {self.signs['⁄']} {self.cardinal(bottom)}"

    def clock(self, time: Clock, place: Place) -> str:
        part = {"a": "सुबह", "p": "दोपहर" if time.hour % 12 < 4 else "शाम"}.get(time.half, "")
        if not (time.minute or time.second):
            return f"{part} {time.hour} बजे"
        seconds = f"{time.second} s" if time.second else ""
        return f"{part} {time.hour} बजकर {time.minute} min {seconds}"

    def read_own(self, place: Place) -> Found | None:
        if match := place.match(rf"({'|'.join(_IRREGULAR)})([ाीे]){BOUNDARY}"):
            return Found(_IRREGULAR[match[1]] + match[2], match.end())
        if not (match := place.match(rf"([1-9]\d{{0,3}})(वाँ|वां|वीं|वें){BOUNDARY}")):
            return None
        return Found(self.cardinal(int(match[1])) + match[2], match.end())
