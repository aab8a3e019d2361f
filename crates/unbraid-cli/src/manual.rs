//! `unbraid completions` and `unbraid manual`

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::terminal::print;

/// Print a script that lets a shell complete commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid completions bash > ~/.local/share/bash-completion/completions/unbraid
  unbraid completions fish > ~/.config/fish/completions/unbraid.fish
  unbraid completions zsh > ~/.zfunc/_unbraid")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

/// Print the man page, which has every command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unbraid manual | man -l -\n  unbraid manual > ~/.local/share/man/man1/unbraid.1")]
pub struct Manual;

impl Completions {
    pub fn run(&self, mut parser: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "unbraid", &mut script);
        print(&String::from_utf8(script)?)
    }
}

impl Manual {
    pub fn run(&self, parser: Command) -> Result<()> {
        let (mut parser, mut page) = (parser.disable_help_subcommand(true), Vec::new());
        parser.build();
        let whole = Man::new(parser.clone());
        whole.render_title(&mut page)?;
        whole.render_name_section(&mut page)?;
        whole.render_synopsis_section(&mut page)?;
        let mut page = String::from_utf8(page)?;
        for command in parser.get_subcommands() {
            let (own, mut text) = (Man::new(command.clone()), Vec::new());
            own.render_synopsis_section(&mut text)?;
            own.render_description_section(&mut text)?;
            own.render_options_section(&mut text)?;
            if command.get_after_help().is_some() {
                own.render_extra_section(&mut text)?;
            }
            let text = String::from_utf8(text)?.replace(".SH EXTRA", ".PP").replace(".SH ", ".SS ");
            page += &format!(".SH \"UNBRAID {}\"\n{text}", command.get_name().to_uppercase());
        }
        print(&page)
    }
}
