//! Makes up a person. The lists are part of what a seed means: changing them changes every call.

use std::sync::LazyLock;

use super::places;
use crate::record::Identity;
use crate::seed::Seed;

const FIRST_NAMES: &str = "Aaliyah Aaron Abigail Adrian Aisha Alejandro Alice Amara Amir Andre Angela Anika Anthony \
    Arjun Astrid Beatriz Benjamin Bianca Brandon Brenda Caleb Camila Carlos Carmen Catherine Cedric Charles Chloe \
    Claire Connor Cynthia Dana Daniel Darius Deborah Denise Derek Diego Dmitri Donna Edgar Elena Elijah Emeka Emily \
    Enrique Erin Esther Ethan Farah Fatima Felix Fiona Gabriel Gloria Gregory Hannah Harold Hassan Hector Helen Henry \
    Hiro Ibrahim Imani Ingrid Irene Isaac Ivan Jamal Janet Jasmine Javier Jennifer Jerome Joanna Jonah Jorge Julia \
    Karim Keisha Kenji Kevin Kofi Lakshmi Laura Leila Leonard Liam Linda Lorenzo Lucia Luis Malik Marcus Margaret \
    Maria Mateo Maya Megan Mei Michael Miriam Monica Nadia Naomi Natalie Nathan Neil Nicole Nina Noah Nora Olga Olivia \
    Omar Oscar Pablo Pamela Patrick Paula Peter Priya Quentin Rachel Rafael Rahul Ramon Rebecca Renee Ricardo Robert \
    Rosa Ruth Samuel Sandra Sanjay Sarah Sean Simone Sofia Stephen Susan Tamara Tariq Teresa Theo Thomas Tiffany \
    Travis Valerie Vanessa Victor Vivian Walter Wendy Xavier Yara Yolanda Yusuf Zachary Zainab Zoe";
const LAST_NAMES: &str = "Abbott Acosta Adeyemi Aguilar Ahmed Alvarez Anderson Baker Banerjee Barnes Becker Bennett \
    Bergstrom Bishop Boyd Bradley Brennan Brooks Bryant Burke Caldwell Campbell Carter Castillo Chambers Chang Chavez \
    Chen Choi Cohen Coleman Collins Cruz Cunningham Dawson Delgado Desai Diaz Dixon Donovan Douglas Dubois Duncan \
    Edwards Ellis Erickson Espinoza Evans Farrell Ferguson Fernandez Fischer Fitzgerald Fleming Flores Foster Fuentes \
    Gallagher Garcia Gardner Gibson Goldberg Gomez Graham Greene Griffin Gupta Gutierrez Haddad Hamilton Hansen Harper \
    Hayes Henderson Hernandez Hoffman Holmes Huang Hughes Ibarra Ito Ivanov Jackson Jacobs Jenkins Jensen Jimenez \
    Johnson Kaplan Kaur Keller Kennedy Khan Kim Kowalski Kramer Kumar Lambert Larsen Lawson Levine Lindqvist Liu Lopez \
    Lynch Maldonado Malik Marino Martinez Matthews McCarthy Medina Mehta Mendoza Mensah Meyer Mitchell Molina Morales \
    Moreau Morrison Murphy Nakamura Navarro Nelson Newman Nguyen Nichols Novak Okafor Olsen Ortega Osei Owens Palmer \
    Patel Patterson Pearson Pereira Perez Petrov Pham Phillips Porter Powell Quinn Rahman Ramirez Reyes Reynolds \
    Richards Rivera Robinson Romero Rossi Ruiz Russell Salazar Sanchez Santos Sato Schmidt Schneider Shah Sharma Silva \
    Simmons Singh Snyder Soto Spencer Stewart Sullivan Suzuki Tanaka Taylor Thompson Torres Tran Tucker Turner Valdez \
    Vargas Vasquez Wagner Wallace Walsh Wang Warren Watkins Weaver Webb Weber Wheeler Williams Wong Yamamoto Yang \
    Yilmaz Zhang Zimmerman";
const STREET_NAMES: &str = "Alder Ash Aspen Bay Beech Birch Bridge Canyon Cedar Cherry Chestnut Church Cypress Elm \
    Fairview Franklin Garden Grove Harbor Hawthorn Hickory Highland Hillcrest Jefferson Juniper Lake Laurel Lincoln \
    Linden Magnolia Maple Meadow Mill Oak Orchard Pine Poplar Prospect Ridge River Spruce Summit Sunset Sycamore \
    Valley Walnut Willow";
const STREET_KINDS: [&str; 6] = ["Street", "Avenue", "Road", "Lane", "Drive", "Court"];
/// Reserved for examples by RFC 2606.
const DOMAINS: [&str; 3] = ["example.com", "example.org", "example.net"];
const VOICES: [&str; 6] = ["alloy", "echo", "fable", "nova", "onyx", "shimmer"];

static LISTS: LazyLock<[Vec<&str>; 4]> = LazyLock::new(|| {
    [FIRST_NAMES, LAST_NAMES, STREET_NAMES, places::AREA_CODES]
        .map(|list| list.split_whitespace().collect())
});

/// The person in `trial`. `given` supplies the fields that are not to be made up.
pub fn person<'a>(
    seed: Seed,
    trial: u64,
    given: impl Fn(&'static str) -> Option<&'a str>,
) -> Identity {
    let [first_names, last_names, streets, area_codes] = &*LISTS;
    let own = seed.branch("person").nth(trial);
    let or_else = |field, make: &dyn Fn() -> String| given(field).map_or_else(make, str::to_owned);

    let (first, last) = given("name").map_or_else(
        || deal_pair(seed.branch("name"), trial, first_names, last_names),
        |name| name.trim().rsplit_once(char::is_whitespace).unwrap_or((name, "")),
    );
    let first = first.split_whitespace().next().unwrap_or(first);
    let (first, last) = (given("first_name").unwrap_or(first), given("last_name").unwrap_or(last));
    let (city, zip) = places::agreeing(given("city"), given("zip"), own.nth(0));
    Identity {
        name: or_else("name", &|| format!("{first} {last}")),
        first_name: first.into(),
        last_name: last.into(),
        // In every area code, 555-0100 to 555-0199 are reserved for fiction.
        phone: or_else("phone", &|| {
            let card = seed.branch("phone").deal(trial, area_codes.len() as u64 * 100);
            format!("{}-555-01{:02}", area_codes[card as usize / 100], card % 100)
        }),
        email: or_else("email", &|| {
            format!(
                "{}.{}{}@{}",
                mailbox(first),
                mailbox(last),
                10 + own.nth(1).below(90),
                own.nth(2).pick(&DOMAINS)
            )
        }),
        street: or_else("street", &|| {
            format!(
                "{} {} {}",
                10 + own.nth(3).below(2990),
                own.nth(4).pick(streets),
                own.nth(5).pick(&STREET_KINDS)
            )
        }),
        city: city.into(),
        zip: zip.into(),
        birth_date: or_else("birth_date", &|| {
            format!(
                "{}-{:02}-{:02}",
                1945 + own.nth(6).below(60),
                1 + own.nth(7).below(12),
                1 + own.nth(8).below(28)
            )
        }),
        account: or_else("account", &|| {
            (10_000_000 + seed.branch("account").deal(trial, 90_000_000)).to_string()
        }),
        voice: or_else("voice", &|| (*seed.branch("voice").deal_from(trial, &VOICES)).into()),
    }
}

fn deal_pair<'a>(
    seed: Seed,
    trial: u64,
    firsts: &[&'a str],
    lasts: &[&'a str],
) -> (&'a str, &'a str) {
    let card = seed.deal(trial, (firsts.len() * lasts.len()) as u64) as usize;
    let (first, row) = (card % firsts.len(), card / firsts.len());
    // Shifting each row keeps every pair distinct, and parts neighbours' surnames.
    (firsts[first], lasts[(row + 7 * first) % lasts.len()])
}

fn mailbox(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    if letters.is_empty() { "caller".into() } else { letters.to_lowercase() }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn twenty_thousand_trials_share_no_name_phone_or_account() {
        let people: Vec<_> =
            (0..20_000).map(|trial| person(Seed::new(3), trial, |_| None)).collect();
        for field in ["name", "phone", "email", "account"] {
            let distinct: HashSet<_> = people.iter().map(|person| person.field(field)).collect();
            assert_eq!(distinct.len(), people.len(), "{field}");
        }
    }
}
