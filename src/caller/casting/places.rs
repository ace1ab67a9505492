//! Cities with zip codes that agree, and area codes.

use crate::seed::Seed;

/// Stand-ins for the half of an address that a scenario leaves out and we do not know.
pub const NO_CITY: &str = "Anytown";
pub const NO_ZIP: &str = "00000";

/// A city, one of its zip codes, and how many leading digits its other zip codes share.
const CITIES: [(&str, &str, usize); 48] = [
    ("Albuquerque", "87106", 3),
    ("Atlanta", "30307", 3),
    ("Austin", "78704", 3),
    ("Baltimore", "21224", 3),
    ("Beverly Hills", "90210", 5),
    ("Boise", "83702", 3),
    ("Boston", "02116", 4),
    ("Brooklyn", "11215", 3),
    ("Cambridge", "02139", 5),
    ("Charlotte", "28205", 3),
    ("Chicago", "60614", 3),
    ("Cincinnati", "45208", 3),
    ("Columbus", "43202", 3),
    ("Dallas", "75206", 3),
    ("Denver", "80205", 3),
    ("Honolulu", "96816", 3),
    ("Houston", "77008", 3),
    ("Indianapolis", "46220", 3),
    ("Kansas City", "64111", 3),
    ("Las Vegas", "89104", 3),
    ("Los Angeles", "90026", 3),
    ("Louisville", "40204", 3),
    ("Madison", "53703", 3),
    ("Memphis", "38104", 3),
    ("Miami", "33133", 4),
    ("Milwaukee", "53211", 3),
    ("Minneapolis", "55408", 3),
    ("Nashville", "37206", 3),
    ("New Orleans", "70115", 3),
    ("New York", "10025", 3),
    ("Oakland", "94610", 3),
    ("Oklahoma City", "73103", 3),
    ("Omaha", "68104", 3),
    ("Orlando", "32803", 3),
    ("Philadelphia", "19147", 3),
    ("Phoenix", "85016", 3),
    ("Pittsburgh", "15217", 3),
    ("Portland", "97214", 3),
    ("Raleigh", "27608", 3),
    ("Sacramento", "95816", 3),
    ("San Antonio", "78209", 3),
    ("San Diego", "92104", 3),
    ("San Francisco", "94110", 3),
    ("San Jose", "95125", 3),
    ("Seattle", "98103", 3),
    ("Tampa", "33606", 3),
    ("Tucson", "85716", 3),
    ("Washington", "20009", 3),
];

pub const AREA_CODES: &str = "201 202 203 205 206 207 208 209 210 212 213 214 215 216 217 218 219 224 225 228 229 231 \
    234 239 240 248 251 252 253 254 256 260 262 267 269 270 276 281 301 302 303 304 305 307 308 309 310 312 313 314 315 \
    316 317 318 319 320 321 323 325 330 331 334 336 337 339 347 351 352 360 361 386 401 402 404 405 406 407 408 409 410 \
    412 413 414 415 417 419 423 424 425 430 432 434 435 440 443 469 470 478 479 480 484 501 502 503 504 505 507 508 509 \
    510 512 513 515 516 517 518 520 530 540 541 551 559 561 562 563 567 570 571 573 574 575 580 585 586 601 602 603 605 \
    606 607 608 609 610 612 614 615 616 617 618 619 620 623 626 630 631 636 641 646 650 651 660 661 662 678 682 701 702 \
    703 704 706 707 708 712 713 714 715 716 717 718 719 720 724 727 731 732 734 740 754 757 760 763 765 770 772 773 774 \
    775 781 785 786 801 802 803 804 805 806 808 810 812 813 814 815 816 817 818 828 830 831 832 843 845 847 848 850 856 \
    857 858 859 860 862 863 864 865 870 901 903 904 906 907 908 909 910 912 913 914 915 916 917 918 919 920 925 928 931 \
    936 937 940 941 947 949 951 952 954 956 970 971 972 973 978 979 980 985 989";

pub fn city_of(zip: &str) -> Option<&'static str> {
    let is_american = zip.split('-').next().is_some_and(|digits| digits.len() == 5);
    let found =
        CITIES.iter().find(|(_, known, shared)| is_american && zip.starts_with(&known[..*shared]));
    found.map(|(city, ..)| *city)
}

pub fn zip_of(city: &str) -> Option<&'static str> {
    CITIES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(city)).map(|(_, zip, _)| *zip)
}

/// A city and zip, keeping whichever are given.
pub fn agreeing<'a>(city: Option<&'a str>, zip: Option<&'a str>, seed: Seed) -> (&'a str, &'a str) {
    match (city, zip) {
        (Some(city), Some(zip)) => (city, zip),
        (Some(city), None) => (city, zip_of(city).unwrap_or(NO_ZIP)),
        (None, Some(zip)) => (city_of(zip).unwrap_or(NO_CITY), zip),
        (None, None) => {
            let (city, zip, _) = seed.pick(&CITIES);
            (city, zip)
        }
    }
}
