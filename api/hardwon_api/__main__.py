from hardwon_api.entry import main

main()
