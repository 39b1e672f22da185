# Which nouns name a detected object, and which attributes may describe it.
# Nothing here speaks of a person's skin, build or origin.

# kind: {label: singular nouns}. A label may stand under several kinds.
nouns:
  adult:
    person: >-
      man, woman, person, lady, guy, player, skateboarder, snowboarder, surfer, skier, biker,
      cyclist, rider, climber, hiker, swimmer, runner, skater, athlete, couple
  child:
    person: boy, girl, child, kid, baby, toddler
  pet:
    dog: dog, puppy, greyhound, terrier, retriever, poodle, collie
    cat: cat, kitten
  animal:
    bird: bird, duck, seagull, goose, parrot, swan, pigeon
    horse: horse, pony
    sheep: sheep, lamb
    cow: cow, bull, calf
    bear: bear
  wildlife:
    elephant: elephant
    zebra: zebra
    giraffe: giraffe
  vehicle:
    bicycle: bike, bicycle, mountain bike
    car: car, race car, van, jeep
    motorcycle: motorcycle, motorbike, dirt bike, scooter
    airplane: airplane, plane, jet
    bus: bus, double decker bus
    train: train, passenger train
    truck: truck, pickup truck
  vessel:
    boat: boat, canoe, kayak, raft, sailboat
  furniture:
    bench: bench, park bench
    chair: chair
    dining table: table
  upholstery:
    couch: couch, sofa
    bed: bed
  toy:
    frisbee: frisbee, disc
    sports ball: ball, soccer ball, tennis ball
    kite: kite
    teddy bear: teddy bear, stuffed animal
  gear:
    backpack: backpack
    umbrella: umbrella
    handbag: purse, handbag, bag
    tie: tie
    suitcase: suitcase
    skis: skis
    snowboard: snowboard
    skateboard: skateboard
    surfboard: surfboard
    baseball bat: bat, baseball bat
    baseball glove: glove, mitt
    tennis racket: racket, tennis racket, racquet
  fixture:
    traffic light: traffic light
    fire hydrant: fire hydrant, hydrant
    stop sign: stop sign
    parking meter: parking meter
    clock: clock
    toilet: toilet
    sink: sink
    refrigerator: refrigerator, fridge
    oven: oven, stove
    microwave: microwave
    toaster: toaster
  household:
    bottle: bottle
    wine glass: wine glass
    cup: cup, mug
    bowl: bowl
    vase: vase
    fork: fork
    knife: knife
    spoon: spoon
    book: book
    scissors: scissors
    toothbrush: toothbrush
    hair drier: hair dryer
    tv: television, tv, monitor
    laptop: laptop
    mouse: mouse
    remote: remote
    keyboard: keyboard
    cell phone: phone, cellphone, cell phone
  produce:
    banana: banana
    apple: apple
    orange: orange
    broccoli: broccoli
    carrot: carrot
    potted plant: plant
  dish:
    sandwich: sandwich
    hot dog: hot dog
    pizza: pizza
    donut: donut, doughnut
    cake: cake
  # COCO has no such objects. A detector learns them from the phrases of Flickr30k Entities.
  clothing:
    shirt: shirt, t-shirt, top, jersey, sweater, sweatshirt, vest, tank top
    jacket: jacket, coat
    dress: dress, skirt, gown
    pants: pants, jeans
    shorts: shorts, trunks
    outfit: outfit, uniform, suit, costume, wetsuit, swimsuit
    hat: hat, cap
    helmet: helmet
  ground:
    field: field, lawn, yard
    hill: hill, slope, hillside
    mountain: mountain
    beach: beach, shore
    path: path, trail
  greenery:
    field: grass
    tree: tree, bush
  water:
    water: water, lake, river, stream, ocean, pond, pool
  structure:
    wall: wall
    fence: fence
    building: building, house
  scenery:
    snow: snow
    beach: sand
    road: road, street, sidewalk
    rock: rock, boulder, cliff
    sky: sky

attributes:
  young: {fits: adult child, groups: age}
  older: {fits: adult, groups: age}
  little: {fits: child pet, groups: age size}
  small: {fits: child pet animal vehicle vessel furniture toy, groups: size, synonyms: tiny}
  large: {fits: &big pet animal wildlife vehicle vessel upholstery toy dish, groups: size}
  big: {fits: *big, groups: size}
  tall: {fits: wildlife fixture greenery, groups: size}
  long: {fits: ground vessel, groups: size}

  smiling: {fits: adult child, groups: mood}
  happy: {fits: adult child pet, groups: mood, synonyms: cheerful}
  playful: {fits: adult child pet, groups: mood}
  lonely: {fits: adult child pet, groups: mood, synonyms: lone}

  blond: {fits: adult child, synonyms: blonde}
  shirtless: {fits: adult}
  bearded: {fits: adult}
  wet: {fits: pet animal ground, synonyms: soaked}
  muddy: {fits: pet vehicle ground water}
  fluffy: {fits: pet, groups: coat}
  furry: {fits: pet, groups: coat}
  shaggy: {fits: pet, groups: coat}
  spotted: {fits: pet}
  wooden: {fits: furniture vessel structure}
  inflatable: {fits: vessel toy}
  plastic: {fits: furniture toy}
  metal: {fits: furniture}
  striped: {fits: upholstery gear clothing}
  plaid: {fits: upholstery gear clothing}
  snowy: {fits: ground, synonyms: snow-covered}
  rocky: {fits: ground}
  grassy: {fits: ground}
  sandy: {fits: ground}
  shallow: {fits: water}

  bright: {fits: water}
  dark: {fits: water}
  colorful: {fits: &painted vehicle vessel furniture upholstery toy gear fixture household
               clothing structure,
             groups: colour, synonyms: multicolored}
  blue: {fits: *painted, groups: colour}
  pink: {fits: *painted, groups: colour}
  purple: {fits: *painted, groups: colour}
  orange: {fits: *painted, groups: colour}
  red: {fits: &ripe vehicle vessel furniture upholstery toy gear fixture household produce
          clothing structure,
        groups: colour}
  green: {fits: vehicle vessel furniture upholstery toy gear fixture household produce clothing
            structure greenery,
          groups: colour}
  yellow: {fits: *ripe, groups: colour}
  black: {fits: &plain pet animal vehicle vessel furniture upholstery toy gear fixture household
            clothing structure,
          groups: colour}
  white: {fits: *plain, groups: colour}
  brown: {fits: *plain, groups: colour}
  gray: {fits: *plain, groups: colour, synonyms: grey}
  tan: {fits: pet upholstery clothing, groups: colour}
  golden: {fits: pet, groups: colour}
