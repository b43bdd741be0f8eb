//! `flowrun serve`.

use std::net::{SocketAddr, TcpListener};

use anyhow::Result;

use super::global::{Global, print};
use super::scheduler::{Scheduling, work};
use crate::record::Problem;
use crate::web::{self, Authentication};

const TOKEN: &str = "FLOWRUN_TOKEN";

/// Run the scheduler, with a web console for seeing runs and retrying incidents
#[derive(clap::Args)]
#[command(after_help = "\
It prints the link that logs a browser in. The token in it is $FLOWRUN_TOKEN, or else a random one.

Examples:
  flowrun serve
  flowrun serve --listen 127.0.0.1:0             On any free port
  flowrun serve --allow-host flows.example.com   Behind a proxy")]
pub struct Args {
    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7070", value_parser = address)]
    listen: SocketAddr,
    /// A name by which browsers may reach the console, besides localhost and its address
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    scheduling: Scheduling,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let parsed = text.replace("localhost:", "127.0.0.1:").parse();
    parsed.map_err(|_| "write it as ADDRESS:PORT, such as 127.0.0.1:7070 or [::1]:7070")
}

/// Takes the token out of the environment, which steps inherit and expressions read.
fn token() -> Result<String> {
    let given = std::env::var_os(TOKEN).filter(|token| !token.is_empty());
    // SAFETY: no other thread has been started yet.
    unsafe { std::env::remove_var(TOKEN) };
    let Some(given) = given else {
        return web::random_word();
    };
    Ok(given.into_string().map_err(|_| Problem::usage(format!("{TOKEN} is not UTF-8")))?)
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let token = token()?;
        let listener = TcpListener::bind(self.listen).map_err(|error| {
            Problem::usage(format!("cannot listen on {}: {error}", self.listen))
                .hint("choose another place with --listen ADDRESS:PORT; port 0 picks a free one")
        })?;
        let address = listener.local_addr()?;
        let authentication = Authentication::new(token, address, &self.allow_host);
        let link = authentication.link();
        let session = self.scheduling.session(global, true)?;
        // Inside `drive`, so that whoever has read the link can already stop us cleanly.
        session.drive_service(async {
            web::serve(listener, authentication, session.runtime.store.dir(), global.commands())?;
            print(&format!("{link}\n"))?;
            session.say(&format!("console listening on {address}"));
            if !address.ip().is_loopback() {
                session.say(
                    "this is plain HTTP: beyond a network that you trust, put TLS or a \
                    tunnel in front",
                );
            }
            work(&session, global, false).await
        })
    }
}
