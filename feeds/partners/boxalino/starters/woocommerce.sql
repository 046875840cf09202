-- A variation names its parent by SKU or as id:123. In a cell, commas part the values, and \, is a comma in a value.
with sheet as ($sheet),
products as (
  -- The export puts an apostrophe before what a spreadsheet would take for a formula.
  select * replace (
      regexp_replace(name, '^''([-=+@])', '\1') as name,
      regexp_replace(description, '^''([-=+@])', '\1') as description,
      regexp_replace(short_description, '^''([-=+@])', '\1') as short_description
    ),
    coalesce(sku, 'id:' || id) as code,
    list_filter(
      list_transform(options, lambda option: {
        name: option.name,
        choices: list_transform(
          string_split(replace(option.value, '\,', chr(31)), ','), lambda choice: replace(choice, chr(31), ',')
        )
      }),
      lambda option: option.choices is not null
    ) as attributes
  from sheet
),
parents as (
  select code, attributes, stock, unnest(list_distinct([sku, 'id:' || id])) as called
  from products where contains(product_type, 'variable')
  qualify row_number() over (partition by code) = 1
),
family as (
  select own.*, parents.code as parent_code, parents.attributes as inherited, parents.stock as parent_stock
  from products own left join parents on parents.called = own.parent
)
select
  line, null::text as language, null::text as currency, null::timestamptz as changed,
  coalesce(parent_code, code) as product, name as title,
  -- The export writes a line break as \n, and a real \n as \\n.
  replace(replace(replace(description, '\\n', chr(31)), '\n', chr(10)), chr(31), '\n') as description,
  replace(replace(replace(short_description, '\\n', chr(31)), '\n', chr(10)), chr(31), '\n') as short_description,
  replace(brand, '\,', ',') as brand, coalesce(external_url, if(parent_code is null, '/?p=' || id, null)) as link,
  list_transform(
    string_split(replace(category, '\,', chr(31)), ','), lambda path: string_split(replace(path, chr(31), ','), ' > ')
  ) as categories,
  list_transform(string_split(replace(tags, '\,', chr(31)), ','), lambda tag: replace(tag, chr(31), ',')) as tags,
  list_transform(string_split(replace(images, '\,', chr(31)), ','), lambda url: replace(url, chr(31), ',')) as images,
  if(parent_code is null, if(published <> '1', '0', '1'), null) as status,
  case shown_in when 'hidden' then 1 when 'catalog' then 2 when 'search' then 3 else 4 end as visibility,
  code not in (select parent_code from family where parent_code is not null) as is_sku,
  code as sku_id, sku, ean, name as sku_title,
  if(parent_code is null, null, replace(images, '\,', ',')) as sku_image,
  if(published <> '1', '0', '1') as sku_status,
  -- Where a variation has no value of its own, the parent's apply.
  list_concat(attributes, list_filter(
    inherited, lambda theirs: not list_contains(list_transform(attributes, lambda ours: ours.name), theirs.name)
  )) as options,
  price as list_price, coalesce(sale_price, price) as sales_price, sale_from, sale_to,
  ltrim(if(stock = 'parent', parent_stock, stock), '''') as stock, false as is_listed, []::text[] as also_in
from family
