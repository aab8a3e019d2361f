use super::*;

#[test]
fn the_man_page_has_every_command_with_its_options() {
    let desk = Desk::new();
    let (page, help) = (desk.run("manual").out, desk.run("--help").out);
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands =
        listed.lines().filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name));
    assert_eq!(commands.filter(|name| page.contains(&format!("UNBRAID {}", name.to_uppercase()))).count(), 12);
    assert!(page.contains(".TH unbraid 1") && page.contains(r"\-\-dereverb"));
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_an_option() {
    let script = Desk::new().run("completions bash").out;
    let typed = "COMP_WORDS=(unbraid separate --der); COMP_CWORD=2; _unbraid unbraid --der separate; echo $COMPREPLY";
    let answer = Command::new("bash").args(["-c", &format!("{script}\n{typed}")]).output().unwrap();
    assert_eq!(answer.stdout, b"--dereverb\n");
}
