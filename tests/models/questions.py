"""Model-written extraction questions, for measuring the embedded models.

Each case is (passages, questions). A question is (text, field, answer, index of the passage that answers it).
"""

TUNING = [
    (
        [
            "Quotation 2291 is valid for 30 days.",
            "We offer recycled PET flake at 840 euros per tonne, delivered.",
            "The minimum order is 12 tonnes.",
            "Goods ship from our plant in Gdansk within 21 days of the order.",
        ],
        [
            ("What is the price per tonne?", "euros_per_tonne", 840, 1),
            ("What is the minimum order in tonnes?", "tonnes", 12, 2),
            ("Which city do the goods ship from?", "city", "Gdansk", 3),
        ],
    ),
    (
        [
            "The audit took place over 3 days in March.",
            "The auditors recorded 2 major findings and 7 minor findings.",
            "The site employs 145 people.",
            "The certificate was issued by Nordcert.",
        ],
        [
            ("How many minor findings were recorded?", "minor_findings", 7, 1),
            ("How many people does the site employ?", "employees", 145, 2),
            ("Who issued the certificate?", "issuer", "Nordcert", 3),
        ],
    ),
    (
        [
            "Moisture was 0.4 percent, against a limit of 1 percent.",
            "The laboratory tested 18 samples from the batch.",
            "Recycled content was measured at 92.5 percent.",
        ],
        [
            ("What is the recycled content in percent?", "percent", 92.5, 2),
            ("How many samples were tested?", "samples", 18, 1),
        ],
    ),
    (
        [
            "Payment is due 45 days after the invoice date.",
            "Late payments bear interest of 8 percent a year.",
            "Liability is capped at 250,000 euros.",
            "This agreement is governed by the law of Sweden.",
            "Either party may terminate with 90 days of notice.",
        ],
        [
            ("How many days of notice are needed to terminate?", "notice_days", 90, 4),
            ("What is the liability cap in euros?", "euros", 250000, 2),
            ("Which country's law governs the agreement?", "country", "Sweden", 3),
        ],
    ),
    (
        [
            "Freight is charged separately at 35 euros per pallet.",
            "Price: EUR 1,120 per tonne, ex works.",
            "Last year 96 percent of deliveries arrived on time.",
        ],
        [("What is the price per tonne?", "euros_per_tonne", 1120, 1)],
    ),
    (
        [
            "This offer replaces our letter of 4 May.",
            "Orders above 40 tonnes earn a discount of 3 percent.",
            "Our price for kraft liner is 615 euros per tonne.",
            "The lead time is 14 days.",
            "The paper is made at our mill in Tampere.",
        ],
        [
            ("What is the price per tonne?", "euros_per_tonne", 615, 2),
            ("What is the lead time in days?", "days", 14, 3),
            ("In which city is the paper made?", "city", "Tampere", 4),
        ],
    ),
    (
        [
            "The trial enrolled 412 patients at 9 hospitals.",
            "Patients received 20 mg of atorvastatin daily.",
            "Follow-up lasted 36 months.",
            "In all, 27 patients withdrew early.",
        ],
        [
            ("How many patients were enrolled?", "patients", 412, 0),
            ("How many months did follow-up last?", "months", 36, 2),
            ("Which drug did the patients receive?", "drug", "atorvastatin", 1),
        ],
    ),
    (
        [
            "The flat has 3 bedrooms and measures 78 square metres.",
            "The rent is 1,450 euros a month.",
            "A deposit of 2,900 euros is due on signing.",
            "The building is managed by Harbourline.",
        ],
        [
            ("What is the monthly rent?", "rent", 1450, 1),
            ("How large is the deposit?", "deposit", 2900, 2),
            ("Who manages the building?", "manager", "Harbourline", 3),
        ],
    ),
    (
        [
            "The outage began at 02:10 and lasted 47 minutes.",
            "It affected 6.5 percent of requests.",
            "The failing service was Redis.",
        ],
        [
            ("How many minutes did the outage last?", "minutes", 47, 0),
            ("What percentage of requests was affected?", "percent", 6.5, 1),
            ("Which service failed?", "service", "Redis", 2),
        ],
    ),
]

# Written after the wording was settled.
HELD_OUT = [
    (
        [
            "Thank you for your enquiry about 60 tonnes of copper sulphate.",
            "We can supply it for 1,975 euros per tonne.",
            "Bags weigh 25 kilograms each.",
            "The goods leave our warehouse in Antwerp.",
        ],
        [
            ("What is the price per tonne?", "euros_per_tonne", 1975, 1),
            ("How many kilograms does a bag weigh?", "kilograms", 25, 2),
            ("In which city is the warehouse?", "city", "Antwerp", 3),
        ],
    ),
    (
        [
            "Revenue rose to 48 million dollars.",
            "The operating margin was 12.5 percent.",
            "The company opened 6 shops and now has 131.",
            "It reports from its head office in Leeds.",
            "The next report is due in 3 months.",
        ],
        [
            ("What was the operating margin in percent?", "percent", 12.5, 1),
            ("How many shops did the company open?", "shops_opened", 6, 2),
            ("Where is the head office?", "city", "Leeds", 3),
        ],
    ),
    (
        [
            "The pump delivers 320 litres a minute.",
            "Its housing is made of bronze.",
            "The warranty lasts 24 months.",
            "Service it every 2,000 hours.",
        ],
        [
            ("How many months does the warranty last?", "months", 24, 2),
            ("After how many hours is a service due?", "hours", 2000, 3),
            ("What is the housing made of?", "material", "bronze", 1),
        ],
    ),
    (
        [
            "The survey went to 900 households, and 354 replied.",
            "The median commute was 28 minutes.",
            "The fieldwork was done in Portugal.",
        ],
        [
            ("How many households replied?", "replies", 354, 0),
            ("What was the median commute in minutes?", "minutes", 28, 1),
            ("In which country was the fieldwork done?", "country", "Portugal", 2),
        ],
    ),
]
