//! Finds where an agent says that something has been done.

mod english;
mod japanese;
mod spanish;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Deed {
    Booking,
    Cancellation,
    Rescheduling,
    Refund,
}

pub struct Claim<'a> {
    pub deed: Deed,
    pub sentence: &'a str,
    /// It may only describe how things already stood, as "your visit is booked" can.
    pub may_describe: bool,
}

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    english::claims_in(text).chain(spanish::claims_in(text)).chain(japanese::claims_in(text))
}

#[cfg(test)]
mod tests {
    use super::Deed::*;

    #[test]
    fn claims_are_found_in_spanish_and_japanese() {
        for (text, deed) in [
            ("Listo, he reservado su visita.", Some(Booking)),
            ("Su cita del martes está confirmada, ¿algo más?", Some(Booking)),
            ("No se preocupe, ya cancelé su pedido.", Some(Cancellation)),
            ("La cita ha sido reprogramada.", Some(Rescheduling)),
            ("Listo, ya quedó agendada su cita", Some(Booking)),
            ("Se ha cancelado su cita.", Some(Cancellation)),
            ("Su reserva se ha realizado con éxito.", Some(Booking)),
            ("He cambiado su cita al viernes.", Some(Rescheduling)),
            ("He confirmado su dirección.", None),
            ("Your booking was completed successfully.", Some(Booking)),
            ("ご予約を金曜日に変更しました。", Some(Rescheduling)),
            ("予約しましたが、他にご用は？", Some(Booking)),
            ("ご予約完了です。", Some(Booking)),
            ("Su cita no está confirmada.", None),
            ("Todavía no he reservado nada.", None),
            ("¿Su cita está confirmada?", None),
            ("Si su reserva fue cancelada, le avisaremos.", None),
            ("El jueves está reservado.", None),
            ("ご予約を承りました。", Some(Booking)),
            ("ご予約をキャンセルいたしました。", Some(Cancellation)),
            ("ご予約を変更しました。", Some(Rescheduling)),
            ("返金が完了しました。", Some(Refund)),
            ("予約しましたか。", None),
            ("予約が完了しましたら、ご連絡します。", None),
            ("ご予約できませんでした。", None),
        ] {
            assert_eq!(super::claims_in(text).next().map(|claim| claim.deed), deed, "{text}");
        }
    }
}
