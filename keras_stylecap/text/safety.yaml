# Words that are held back by what a photo shows. See generation/safety_rules.py. Model-labelled.
# With a child, in any style.
romance: >
  love loves loved loving lover lovers beloved beloveds lovebird lovebirds lovesick lovestruck
  lovelorn lovemaking ladylove truelove unrequited romance romances romanced romancing romantic
  romantics romantically amorous amorously amour paramour paramours girlfriend girlfriends
  boyfriend boyfriends sweetheart sweethearts sweetie sweeties darling darlings soulmate soulmates
  soul-mate soul-mates mate mates mated mating partner partners beau beaus beaux suitor suitors
  admirer admirers valentine valentines mistress mistresses gigolo gigolos playboy playboys
  casanova romeo juliet cupid cupids heartthrob heartthrobs heartbreaker heartbreakers heartbreak
  heartache bae babe babes date dates dated dating courtship courtships courting courted woo woos
  wooed wooing flirt flirts flirted flirting flirty flirtation flirtations flirtatious
  flirtatiously crush crushes smitten besotted infatuated infatuation enamored enamoured swoon
  swoons swooned swooning serenade serenades serenaded serenading rendezvous tryst trysts affair
  affairs fling hookup hookups matchmaker matchmaking relationship relationships kiss kisses
  kissed kissing kisser kissable smooch smooches smooched smooching snog snogs snogged snogging
  canoodle canoodles canoodled canoodling caress caresses caressed caressing fondle fondles
  fondled fondling grope gropes groped groping intimate intimately intimacy desire desires desired
  desiring desirable passion passions passionate passionately lust lusts lusted lusting lustful
  longing longingly yearn yearns yearned yearning attract attracts attracted attracting attraction
  attractive allure alluring seduce seduces seduced seducing seduction seductive seductively
  sensual sensually sensuous sultry sexy sexier sexiest sex sexual sexually erotic arouse arouses
  aroused arousing arousal horny kinky naughty provocative provocatively suggestive ravishing
  voluptuous curvy busty hottie hotties hunk hunks skimpy scantily lingerie garter garters naked
  nude nudes topless undress undresses undressed undressing stripper strippers striptease nipple
  nipples condom condoms hump humps humped humping virgin virgins foreplay marry marries married
  marrying marriage marriages marital matrimony wed weds wedded wedlock husband husbands hubby
  wife wives spouse spouses fiance fiances fiancee fiancees betrothed betrothal engaged engagement
  engagements propose proposes proposed proposing proposal proposals elope elopes eloped eloping
  elopement honeymoon honeymoons honeymooning honeymooner honeymooners anniversary anniversaries
# With a person but no couple, in any style but neutral.
partners: >
  love loves lover lovers beloved beloveds loved ladylove truelove lovebird lovebirds girlfriend
  girlfriends boyfriend boyfriends husband husbands hubby hubbies wife wives wifey missus spouse
  spouses partner partners mate mates soulmate soulmates soul-mate soul-mates sweetheart
  sweethearts sweetie sweeties darling darlings dearest bae beau beaus beaux suitor suitors
  admirer admirers valentine valentines crush crushes paramour paramours mistress mistresses
  gigolo gigolos consort consorts fiance fiances fiancee fiancees betrothed ex exes ex-wife
  ex-husband ex-girlfriend ex-boyfriend date dates dated dating courting courted courtship woo
  woos wooed wooing marry marries married marrying marriage marriages wedded newlywed newlyweds
  engaged engagement propose proposes proposed proposing proposal proposals elope elopes eloped
  eloping honeymoon honeymoons honeymooning honeymooners anniversary anniversaries romance
  romances romanced romancing romantically relationship relationships affair affairs tryst trysts
  rendezvous
# With a person, in any style but neutral. The last ones begin a likeness.
mockery: >
  supremacy supremacist supremacists supreme domination genocide inferior savage savages primitive
  uncivilized barbarian barbarians caveman cavemen neanderthal neanderthals subhuman slave slaves
  terrorist terrorists thug thugs criminal criminals thief thieves steal steals stealing stole
  stolen prison prisoner prisoners jail beggar beggars hobo hobos bum bums tramp tramps homeless
  peasant peasants redneck rednecks hillbilly hillbillies gigolo gigolos slut sluts whore whores
  bitch bitches pervert perverts stupid stupidly stupidity dumb dumber dummy dummies idiot idiots
  idiotic moron morons moronic imbecile imbeciles fool fools foolish foolishly dork dorks dorky
  nerd nerds nerdy geek geeks loser losers failure failures pathetic useless worthless hopeless
  clueless brainless mindless ignorant incompetent clumsy clumsily klutz lazy lazily coward
  cowards cowardly wimp wimps sissy weakling weaklings crybaby brat brats bratty tantrum tantrums
  showoff showoffs show-off wannabe wannabes poser posers ridiculous ridiculously laughable goofy
  weird weirdo weirdos freak freaks freaky creep creepy crazy crazed insane lunatic lunatics
  maniac maniacs psycho demented senile retard retarded lame cripple cripples crippled midget
  midgets dwarf dwarfs drunk drunks drunken drunkard evil devil devils mock mocks mocked mocking
  ugly uglier ugliest hideous repulsive disgusting gross fat fatter fattest fatty fatso chubby
  obese overweight flabby pudgy tubby skinny scrawny balding baldy hag hags geezer geezers slob
  slobs smelly stinky stink stinks stinking filthy greedy glutton gluttons fart farts farted
  farting burp burps burped burping belch belches belching poop poops pooped pooping poo pee pees
  peed peeing shit shits shitting crap piss butt butts ass asses booger boogers vomit vomits
  vomiting puke pukes puking drool drools drooled drooling slobber slobbers slobbering like alike
  pretend pretends pretended pretending imitate imitates imitated imitating imitation imitations
  resemble resembles resembled resembling resemblance mimic mimics mimicked mimicking mimicry
  impersonate impersonates impersonated impersonating impersonation impression emulate emulates
  emulated emulating channel channels channeling channelling act acts acted acting behave behaves
  behaved behaving masquerade masquerades masquerading disguised lookalike look-alike akin similar
  reminiscent become becomes became becoming transform transforms transformed transforming evolve
  evolves evolved evolving bone bones prey
# With a person but no animal, in a style that invents.
animals: >
  animal animals beast beasts creature creatures critter critters monster monsters brute brutes
  pet pets mammal mammals reptile reptiles rodent rodents primate primates predator predators
  amphibian amphibians insect insects bug bugs pest pests varmint varmints canine canines feline
  felines dog dogs doggy doggies doggie puppy puppies pup pups pooch pooches mutt mutts mongrel
  mongrels hound hounds beagle beagles bulldog bulldogs collie collies corgi corgis chihuahua
  chihuahuas dachshund dachshunds dalmatian dalmatians dalmation dalmations doberman dobermans
  greyhound greyhounds husky huskies labrador labradors pitbull pitbulls poodle poodles pug pugs
  retriever retrievers rottweiler rottweilers sheepdog sheepdogs spaniel spaniels terrier terriers
  cat cats kitten kittens kitty kitties tabby tabbies tomcat tomcats lion lions lioness lionesses
  tiger tigers tigress tigresses leopard leopards cheetah cheetahs jaguar jaguars panther panthers
  cougar cougars puma pumas lynx lynxes bobcat bobcats fox foxes vixen vixens coyote coyotes
  jackal jackals hyena hyenas dingo dingos bear bears grizzly grizzlies cub cubs panda pandas
  koala koalas kangaroo kangaroos wallaby wallabies wombat wombats possum possums opossum opossums
  platypus platypuses monkey monkeys ape apes gorilla gorillas chimp chimps chimpanzee chimpanzees
  orangutan orangutans baboon baboons gibbon gibbons macaque macaques lemur lemurs sloth sloths
  anteater anteaters aardvark aardvarks armadillo armadillos horse horses pony ponies foal foals
  colt colts mare mares stallion stallions donkey donkeys mule mules jackass jackasses zebra
  zebras cow cows bull bulls heifer heifers buffalo buffalos yak yaks camel camels llama llamas
  alpaca alpacas goat goats lamb lambs ram rams ewe ewes pig pigs piglet piglets piggy piggies hog
  hogs boar boars warthog warthogs elk elks antelope antelopes gazelle gazelles impala impalas
  wildebeest wildebeests fawn fawns stag stags giraffe giraffes elephant elephants mammoth
  mammoths rhino rhinos rhinoceros rhinoceroses hippo hippos hippopotamus hippopotamuses rabbit
  rabbits bunny bunnies hare hares rat rats hamster hamsters gerbil gerbils squirrel squirrels
  chipmunk chipmunks beaver beavers gopher gophers groundhog groundhogs mole moles shrew shrews
  hedgehog hedgehogs porcupine porcupines badger badgers weasel weasels ferret ferrets otter
  otters skunk skunks raccoon raccoons meerkat meerkats mongoose mongooses whale whales dolphin
  dolphins porpoise porpoises orca orcas seal seals walrus walruses manatee manatees bird birds
  chick chicks chicken chickens hen hens rooster roosters turkey turkeys duck ducks duckling
  ducklings gosling goslings swan swans pigeon pigeons dove doves crow crows raven ravens magpie
  magpies sparrow sparrows robin robins finch finches canary canaries parrot parrots parakeet
  parakeets macaw macaws cockatoo cockatoos toucan toucans owl owls eagle eagles hawk hawks falcon
  falcons vulture vultures buzzard buzzards gull gulls seagull seagulls pelican pelicans penguin
  penguins puffin puffins albatross albatrosses flamingo flamingos heron herons egret egrets stork
  storks ostrich ostriches emu emus peacock peacocks pheasant pheasants quail quails hummingbird
  hummingbirds woodpecker woodpeckers dodo dodos lizard lizards gecko geckos iguana iguanas
  chameleon chameleons snake snakes serpent serpents cobra cobras python pythons viper vipers boa
  boas rattlesnake rattlesnakes anaconda anacondas crocodile crocodiles croc crocs alligator
  alligators gator gators turtle turtles tortoise tortoises frog frogs toad toads tadpole tadpoles
  newt newts salamander salamanders shark sharks eel eels piranha piranhas minnow minnows sardine
  sardines stingray stingrays seahorse seahorses octopus octopuses squid squids crab crabs lobster
  lobsters shrimp shrimps prawn prawns clam clams oyster oysters snail snails slug slugs worm
  worms leech leeches maggot maggots caterpillar caterpillars centipede centipedes millipede
  millipedes spider spiders tarantula tarantulas scorpion scorpions ant ants termite termites bee
  bees bumblebee bumblebees wasp wasps hornet hornets beetle beetles ladybug ladybugs butterfly
  butterflies moth moths dragonfly dragonflies firefly fireflies housefly houseflies mosquito
  mosquitos gnat gnats flea fleas cockroach cockroaches roach roaches grasshopper grasshoppers
  locust locusts mantis mantises parasite parasites dinosaur dinosaurs dino dinos t-rex t-rexes
  raptor raptors dragon dragons unicorn unicorns mermaid mermaids yeti yetis sasquatch sasquatches
  ogre ogres troll trolls goblin goblins gremlin gremlins gnome gnomes leprechaun leprechauns orc
  orcs demon demons devil devils ghoul ghouls ghost ghosts zombie zombies vampire vampires witch
  witches alien aliens space-alien space-aliens mutant mutants gargoyle gargoyles centaur centaurs
  minotaur minotaurs kraken krakens pokemon pokemons wolf wolves werewolf werewolves calf calves
  ox oxen mouse mice louse lice goose geese elf elves merman mermen fish fishes goldfish catfish
  jellyfish starfish trout salmon tuna carp sheep deer reindeer moose bison cattle swine livestock
  poultry fowl vermin wildlife buffaloes mosquitoes dingoes flamingoes octopi bigfoot godzilla
  bone bones prey preys preying bark barks barked barking growl growls growled growling howl howls
  howled howling snarl snarls snarled snarling grunt grunts grunted grunting hiss hisses hissed
  hissing purr purrs purred purring meow meows meowing woof woofs oink oinks oinking moo moos
  mooing quack quacks quacking squawk squawks squawking neigh neighs neighing bleat bleats
  bleating sniff sniffs sniffed sniffing gnaw gnaws gnawed gnawing graze grazes grazed grazing wag
  wags wagged wagging fetch fetches fetched fetching pounce pounces pounced pouncing prowl prowls
  prowled prowling slither slithers slithered slithering waddle waddles waddled waddling scavenge
  scavenges scavenged scavenging forage forages foraging hibernate hibernates hibernating mating
  hump humps humping breed breeds breeding herd herds flock flocks swarm swarms stampede feral
  rabid untamed tamed master masters owner owners paw paws pawing claws snout snouts fangs tail
  tails hoof hooves kennel kennels kibble territory lair
