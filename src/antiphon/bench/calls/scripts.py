"""The benchmark's dialogues. They are model-written.

They are not held out from the end-of-turn model. Its templates, training/answers.toml, generate
eight of the short answers word for word: the first three of `ANSWERS`, and all of `OVERLAPPING`
but "By courier." They also have the forms of the `DICTATED` lines, and five of their questions.
The first of `HESITANT` was known in development, and the templates have other answers like it.
"""

TAKING_ORDERS = "Coming up. Anything else?"
GOODBYE = "Thank you, that is noted."

# (the agent's question, a whole answer, a question said in its place)
ANSWERS = (
    ("And who will be wearing it?", "It's for my brother.", "Does it come in blue?"),
    ("Which day shall I put you down for?", "Tuesday.", "Are you open on Sunday?"),
    ("How many will be dining?", "There are five of us.", "Is there a children's menu?"),
    ("What is wrong with the heater?", "It makes a rattling noise.", "When can someone come?"),
    ("Where did you buy it?", "At the shop in Bristol.", "Do I need the receipt?"),
    ("Would you like to add insurance?", "No, thank you.", "How much does it cost?"),
    ("When did the pain start?", "About three days ago.", "Should I see a doctor?"),
    ("What colour is the car?", "It's dark green.", "Where can I park?"),
    ("How will you be paying?", "By credit card.", "Do you take cash?"),
    ("Why are you sending it back?", "The sleeves are too long.", "How long does a refund take?"),
    ("What kind of room would you like?", "A double with a sea view.", "Is breakfast included?"),
    ("Is the light on the router green?", "No, it's flashing red.", "Where is the reset button?"),
)

# (the agent's question, the answer's pieces, with a pause between each two)
DICTATED = (
    ("Could you spell your last name for me?", ("K, O, W,", "A, L,", "S, K, I.")),
    ("How is that spelled?", ("It's N, G,", "U, Y,", "E, N.")),
    ("Please spell the surname on the card.", ("Harlow.", "H, A, R,", "L, O, W.")),
    ("May I have your date of birth?", ("The fourth of May.", "Nineteen eighty two.")),
    ("And your date of birth?", ("March.", "Seventeenth.", "Nineteen ninety one.")),
    ("When was the policy holder born?", ("June the ninth.", "Two thousand and one.")),
    ("What's a good number for you?", ("Four one five.", "Five five five.", "Zero one three two.")),
    ("Your mobile number, please?", ("Oh seven seven oh oh.", "Nine oh oh.", "One two three.")),
    ("How can I help?", ("Call me back on two one two.", "Five five five.", "Zero one nine nine.")),
    ("Where are we delivering to?", ("Eighteen Birch Road.", "Norwich.", "N, R, two, four, T, P.")),
    ("What's the address?", ("Two hundred.", "Lakeside Avenue.", "Portland, Oregon.")),
    ("Can I get your home address?", ("Flat three.", "Nine Mill Lane.", "Glasgow.")),
)

# (the agent's question, an answer begun over its end)
OVERLAPPING = (
    ("I have a table at seven. Shall I go ahead and book that for you?", "Okay."),
    ("That will take a minute. Do you mind if I put you on hold?", "Sure."),
    ("There are two seats left. Would you like the aisle or the window seat?", "The window seat."),
    ("So that is two tickets for Friday evening, is that right?", "Yeah."),
    ("We can send it today. Do you want it by post or by courier?", "By courier."),
    ("I found your account. Are you calling about the last bill?", "Right."),
)

LONG_REPLY = (
    "Leave the station by the north exit and cross the square. Keep the fountain on your left, "
    "and follow the river until you reach the second bridge. Cross it, and take the steps up to "
    "the old market. Our office is the grey building behind the bakery. Ring the bell marked "
    "reception, and someone will let you in. If you are early, there is a garden at the back "
    "where you are welcome to wait. The whole walk takes about a quarter of an hour."
)

# (the agent's question, an answer with a pause after its first word or two)
HESITANT = (
    ("Have you stayed with us before?", "No,", "this is my first time."),
    ("Did the engineer turn up?", "No,", "nobody came."),
    ("Is the leak under the sink?", "No,", "it's behind the washing machine."),
    ("Do you have a referral?", "Nope,", "my dentist just told me to ring."),
    ("Shall I renew the same policy?", "Well,", "the price has gone up a lot."),
    ("Are you happy with the repair?", "Actually,", "it has started rattling again."),
    ("Can you come in on Monday?", "Um,", "Wednesday would be easier."),
    ("Is the dog vaccinated?", "Yes, but", "I lost the certificate."),
)

ASKING_FOR = {
    "en": {
        "letters": "Would you mind spelling your surname?",
        "digits": "And what number are you calling from?",
        "email": "Which e-mail address do you use?",
    },
    "es": {"letters": "¿Me puede deletrear su apellido?", "digits": "¿Desde qué número llama?"},
    "fr": {"letters": "Pouvez-vous épeler votre nom ?", "digits": "Quel est votre numéro ?"},
}

SURNAMES = {
    "en": "Anderson Kowalski Nguyen Patel Murphy Schneider Rossi Ibrahim Johansson Takahashi "
    "Fernandez Campbell Novotny Adeyemi Lefebvre Sullivan Petersen Chaudhry Marquez Whitaker "
    "Horvath Jenkins Ozturk Blackwood Moreau Vandenberg Douglas Ferreira Kaplan Zimmerman "
    "Griffiths Papadakis Bergstrom Maxwell Odhiambo Thornton Silva Jacobsen Quinlan Dawson "
    "Yamamoto Bianchi Fletcher Hussain Volkov Pritchard Cavendish Espinoza Lockhart Webb",
    "es": "Garcia Vazquez Jimenez Herrera Quintero Navarro Delgado Espinoza Benitez Figueroa "
    "Ybarra Cabrera Maldonado Zamora Urrutia Pacheco Salvador Echeverria Robledo Tejada",
    "fr": "Dubois Lefevre Fournier Gauthier Mercier Blanchard Rousseau Chevalier Jacquet Vasseur "
    "Perrin Deschamps Leroux Marchand Guyot Benoit Lambert Aubry Texier Kowal",
}

# (what is to be written, how it is said)
SPELLED_WITH_WORDS = (
    ("Baker", "B as in boy, A, K, E, R"),
    ("O'Brien", "O, apostrophe, B, R, I, E, N"),
    ("Mendez", "M as in Mary, E, N as in Nancy, D as in dog, E, Z"),
    ("Voss", "V for Victor, O, double S"),
    ("Pitt", "papa, india, tango, tango"),
    ("D'Souza", "D, apostrophe, S, O, U, Z, A"),
    ("Fisk", "F as in Frank, I, S as in Sam, K"),
    ("Tabor", "T as in tiger, A as in apple, B as in banana, O as in orange, R as in rabbit"),
    ("Novak", "november, oscar, victor, alpha, kilo"),
    ("Lloyd-Webb", "L, L, O, Y, D, hyphen, W, E, B, B"),
    ("Dunn", "D like David, U, N, N"),
    ("Grebe", "G, R, E, B for bravo, E"),
    ("Welsh", "whiskey, echo, lima, sierra, hotel"),
    ("Pham", "P as in Peter, H, A, M as in mother"),
    ("Czech", "C as in cat, Z as in zebra, E, C, H"),
    ("Kemp", "K, E, M for Michael, P for Paul"),
    ("Ford", "foxtrot, oscar, romeo, delta"),
    ("Sands", "S as in sugar, A, N, D as in dollar, S"),
)

ADDRESSES = (
    ("sarah.miller@gmail.com", "sarah dot miller at gmail dot com"),
    ("jgrant@yahoo.com", "J, G, R, A, N, T, at yahoo dot com"),
    ("robert77@outlook.com", "robert seventy seven at outlook dot com"),
    ("helen_ward@example.com", "It's helen underscore ward at example dot com"),
    ("d.okafor@hotmail.com", "D, dot, O, K, A, F, O, R, at hotmail dot com"),
    ("sales@riverbank.org", "sales at river bank dot org"),
    ("mikejones@icloud.com", "My email is mike jones at i cloud dot com"),
    ("tlx42@gmail.com", "T, L, X, four, two, at gmail dot com"),
    ("nina-ross@school.edu", "nina dash ross at school dot E D U"),
    ("wzhang@mit.edu", "W, Z, H, A, N, G, at, M, I, T, dot, E, D, U"),
    ("george.hall1972@yahoo.com", "george dot hall nineteen seventy two at yahoo dot com"),
    ("p.singh@builders.co.uk", "P, dot, S, I, N, G, H, at builders dot co dot U K"),
    ("laura.green@outlook.com", "Sure, laura dot green at outlook dot com"),
    ("bfox@example.net", "B as in bravo, F, O, X, at example dot net"),
    ("daniel5@gmail.com", "daniel five at gmail dot com"),
    ("office@sunrisedental.com", "office at sunrise dental dot com"),
    ("a.b.carter@aol.com", "A, dot, B, dot, carter, at A O L dot com"),
    ("yuki_s@proton.me", "Y, U, K, I, underscore, S, at proton dot me"),
    ("kevin.lee@company.com", "kevin dot lee at company dot com"),
    ("rvega88@hotmail.com", "That's R, V, E, G, A, eight, eight, at hotmail dot com"),
    ("julia.adams@gmail.com", "julia dot adams at gmail dot com"),
    ("hello@bluebird.io", "hello at blue bird dot I O"),
    ("mcole@live.com", "M, C, O, L, E, at live dot com"),
    ("frank.white@yahoo.com", "frank dot white at yahoo dot com"),
)
