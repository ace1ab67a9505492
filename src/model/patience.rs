//! Quotas and retries, for the models that work for us. The agent gets neither.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep, timeout};

use super::{Chat, Completion, Model, ModelError, Role};
use crate::http::Pace;
use crate::settings::Table;
use crate::template::Scope;

const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);
/// What a reply is taken to need from the quota when no limit on it is set.
const USUAL_REPLY_TOKENS: u32 = 100;

pub struct Patience {
    requests: Option<Pace>,
    tokens: Option<Pace>,
    /// Tokens used beyond their estimates, which the next request pays for.
    debt: AtomicU64,
    retries: u32,
}

impl Patience {
    pub fn read(table: &mut Table) -> Self {
        let [requests, tokens] = ["requests_per_minute", "tokens_per_minute"].map(|key| {
            table.read(key, |limit| {
                Some(Pace::new(
                    limit.count(1..=2_000_000_000)?.into(),
                    MINUTE * limit.loader.machines,
                ))
            })
        });
        let retries = table.read("retries", |retries| retries.count(0..=100)).unwrap_or(5);
        Self { requests, tokens, debt: AtomicU64::new(0), retries }
    }

    /// The next message of `chat`. Time spent on quotas and backing off is added to `waited`.
    pub async fn ask(&self, chat: &Chat, waited: &mut Duration) -> Result<Completion, ModelError> {
        let model = &chat.model;
        let estimate =
            chat.estimated_tokens() + u64::from(model.max_tokens.unwrap_or(USUAL_REPLY_TOKENS));
        let mut adaptations = 0..model.tunings.len();
        let adapts =
            |error: &ModelError| model.adapt_to(error).is_some() && adaptations.next().is_some();
        let asked = self
            .persist((model.timeout, estimate), waited, || chat.send().completion(), adapts)
            .await;
        let completion = asked.inspect_err(|error| {
            // It was refused without its schema too, so the schema was not the cause.
            (adaptations.start > 0 && error.is_about_the_request()).then(|| model.restore_schema());
        })?;
        self.debt.fetch_add(completion.tokens.total().saturating_sub(estimate), Relaxed);
        Ok(completion)
    }

    /// Each `attempt` has a time limit, and takes some tokens from the quota. One that `adapts` to its error is made again at once.
    pub(super) async fn persist<T, Attempt: Future<Output = Result<T, ModelError>>>(
        &self,
        (limit, tokens): (Duration, u64),
        waited: &mut Duration,
        attempt: impl Fn() -> Attempt,
        mut adapts: impl FnMut(&ModelError) -> bool,
    ) -> Result<T, ModelError> {
        let mut backoff = None;
        loop {
            if self.requests.is_some() || self.tokens.is_some() {
                *waited += Box::pin(self.admit(tokens)).await;
            }
            let error =
                match timeout(limit, attempt()).await.unwrap_or(Err(ModelError::Timeout(limit))) {
                    Ok(reply) => return Ok(reply),
                    Err(error) if adapts(&error) => continue,
                    Err(error) => error,
                };
            let pause = backoff.get_or_insert_with(|| self.backoff()).next();
            let Some(pause) = pause.filter(|_| error.is_passing()) else { return Err(error) };
            // Some jitter stays, or every call told to wait a second would come back together.
            let pause =
                error.retry_after().map_or(pause, |told| told.min(LONGEST_RETRY_AFTER) + pause / 4);
            sleep(pause).await;
            *waited += pause;
        }
    }

    /// One cheap try of the model in `[table]`, before any call.
    pub async fn preflight(
        &self,
        model: &Arc<Model>,
        table: &str,
        scope: &Scope,
    ) -> Result<(), String> {
        let mut chat = Chat::new(model, scope, None).map_err(|error| error.to_string())?;
        chat.push(Role::User, "Say OK.");
        let tried = async {
            // A server that is not there is not worth retrying.
            model.connect().await?;
            self.ask(&chat, &mut Duration::default()).await
        };
        tried.await.map(drop).map_err(|error| model.explain(table, &error))
    }

    fn backoff(&self) -> impl Iterator<Item = Duration> + use<> {
        ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(15))
            .with_max_times(self.retries as usize)
            .with_jitter()
            .build()
    }

    async fn admit(&self, tokens: u64) -> Duration {
        let start = Instant::now();
        if let Some(pace) = &self.tokens {
            let owed = tokens.saturating_add(self.debt.swap(0, Relaxed));
            pace.take(owed.try_into().unwrap_or(u32::MAX)).await;
        }
        if let Some(pace) = &self.requests {
            pace.take(1).await;
        }
        start.elapsed()
    }
}
