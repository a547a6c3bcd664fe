use clap::Parser;

fn main() -> anyhow::Result<()> {
    layerguard_models::cli::Cli::parse().run()
}
