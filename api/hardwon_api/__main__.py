from hardwon_api.cli import main

main(prog_name="hardwon")
