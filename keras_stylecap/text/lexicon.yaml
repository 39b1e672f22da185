# Which adjectives carry a style, and what each may describe.
# A negative adjective on a person names a mood: never a body, mind, origin or faith.

# kind: {group: nouns}. A pair seen with one noun of a group counts for the whole group,
# and the group's name stands for it when a phrase is compared with a photo.
nouns:
  adult:
    person: >-
      person man men woman women guy guys lady ladies adult adults teenager teenagers mother
      father worker workers student students
    athlete: >-
      athlete athletes player players skateboarder skateboarders skater snowboarder snowboarders
      skier skiers surfer surfers biker bikers cyclist cyclists bicyclist bicyclists motorcyclist
      rider riders climber climbers hiker hikers runner runners swimmer racer kayaker
  child:
    child: child children kid kids boy boys girl girls toddler toddlers baby babies infant
  crowd:
    crowd: crowd people group family couple team spectators friends audience
  animal:
    dog: dog dogs puppy puppies greyhound greyhounds poodle terrier retriever collie
    cat: cat cats kitten kittens
    bird: bird birds duck ducks seagull seagulls goose geese
    animal: >-
      animal animals horse horses cow cows sheep bull giraffe giraffes zebra zebras elephant
      elephants bear bears goat deer
  water:
    water: water waters lake river pond stream creek
    sea: sea ocean wave waves
    pool: pool fountain waterfall
  land:
    field: field fields meadow pasture yard lawn park garden backyard
    grass: grass
    snow: snow
    beach: beach shore
    mountain: mountain mountains hill hills hillside slope cliff
    landscape: landscape view valley desert
  way:
    road: road highway path trail track
    street: street streets sidewalk alley city town market
  sky:
    sky: sky skies clouds sunset
    day: day night weather
  plant:
    tree: tree trees forest woods
    flower: flower flowers plants
  building:
    building: building buildings house tower church bridge station statue
    wall: wall fence window
  room:
    room: room kitchen bathroom bedroom office restaurant store
  furniture:
    chair: chair chairs couch sofa bed bench
    table: table desk counter
    sink: sink toilet stove
  vehicle:
    car: car cars truck trucks bus buses van
    train: train trains airplane plane jet boat boats
    bike: bike bikes bicycle bicycles motorcycle motorcycles
  clothing:
    dress: dress dresses outfit outfits costume costumes hat scarf
  food:
    food: >-
      food meal pizza pizzas sandwich sandwiches cake donut donuts doughnuts salad dessert fruit
      fruits vegetables banana bananas apple apples oranges broccoli
  thing:
    toy: toy toys kite kites umbrella
    sign: sign signs clock hydrant vase
    computer: computer laptop phone keyboard television

# style: {adjective: the kinds that it may describe}
styles:
  positive:
    adorable: child animal
    amazing: land sky building food
    beautiful: animal water land way sky plant building room clothing vehicle thing
    brave: adult child
    bright: sky room clothing plant thing
    calm: water
    charming: way building room
    cheerful: adult child crowd
    clean: room furniture vehicle
    clear: water sky
    colorful: plant building vehicle clothing thing
    comfortable: furniture room
    cozy: furniture room
    cuddly: animal
    curious: child animal
    cute: child animal
    delicious: food
    eager: adult child animal
    elegant: room building clothing
    energetic: adult child animal
    excited: adult child crowd animal
    fearless: adult child
    fresh: food
    friendly: adult crowd animal
    gentle: water
    gorgeous: land sky building clothing
    graceful: animal
    happy: adult child crowd animal
    healthy: food
    joyful: adult child crowd animal
    laughing: adult child crowd
    lovely: land way sky plant building room clothing
    loving: crowd
    lush: land plant
    magnificent: land sky plant building
    nice: way sky building room furniture vehicle clothing thing
    peaceful: water land way
    playful: child animal
    pleasant: land way sky
    pretty: plant building clothing
    proud: adult
    relaxing: furniture
    smiling: adult child crowd
    sunny: land way sky room
    talented: adult
    tasty: food
    tranquil: water
    wonderful: sky food
  negative:
    abandoned: building room vehicle
    angry: animal
    annoyed: adult child animal
    anxious: adult child crowd animal
    bad: food sky
    barren: land plant
    bleak: land sky way
    bored: adult child crowd animal
    broken: building furniture vehicle thing
    choppy: water
    cloudy: sky
    cluttered: room furniture
    cold: water sky food land
    crowded: way room
    damaged: building way vehicle thing
    dangerous: way water land
    deserted: land way
    dirty: animal water way building room furniture vehicle thing
    dreary: land way sky building room
    dusty: way land
    empty: land way room furniture
    exhausted: adult child animal
    foggy: sky land way
    frightened: child animal
    frustrated: adult child
    gloomy: land way sky building room
    harsh: land sky
    hungry: animal
    icy: water way
    impatient: adult child animal
    lone: adult animal plant vehicle
    lonely: adult child animal land way furniture vehicle plant
    lost: animal
    messy: room furniture food
    miserable: sky
    moody: sky
    muddy: animal water land way
    murky: water
    nervous: adult child crowd animal
    ominous: sky
    rainy: way sky
    rough: water way
    rusty: vehicle
    sad: adult child crowd animal
    scared: child animal
    scary: plant building way land
    sleepy: child animal
    solemn: adult child crowd
    stale: food
    startled: child animal
    stormy: sky water
    tired: adult child crowd animal
    troubled: water
    unhappy: adult child crowd animal
    upset: adult child
    weary: adult crowd animal
    worried: adult child crowd animal

singular_only: lone lonely

# Besides the other styles' adjectives, words that would contradict a style.
clashes:
  positive: cries cry crying frowns frowning sadly angrily
  negative: smile smiles laugh laughs grins grinning happily playfully joyfully enjoys enjoying enjoy
