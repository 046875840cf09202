-- A product's first row holds its texts and the names of its options. Further rows add a variant, an image or both.
with sheet as ($sheet),
variants as (
  select *,
    coalesce(options[1].value, code, price::text) is not null as is_sku,
    -- Shopify puts an apostrophe before digits, to keep spreadsheets from changing them.
    regexp_replace(code, '^''(\d)', '\1') as sku,
    first_value(options) over (partition by handle order by line) as first_options
  from sheet
)
select
  line, null::text as language, null::text as currency, null::timestamptz as changed,
  handle as product, title, description, null::text as short_description, brand, '/products/' || handle as link,
  [coalesce(string_split(nullif(category, 'Uncategorized'), ' > '), [product_type])] as categories,
  string_split(tags, ',') as tags, [image] as images,
  case when lower(published) = 'false' or lower(state) <> 'active' then '0' end as status,
  4 as visibility,
  is_sku,
  -- Shopify neither requires a SKU nor keeps them apart.
  case
    when sku is not null and count(*) over (partition by sku) = 1 then sku
    else concat_ws(':', handle, nullif(options[1].value, 'Default Title'), options[2].value, options[3].value)
  end as sku_id,
  sku, ltrim(barcode, '''') as ean, null::text as sku_title, variant_image as sku_image, null::text as sku_status,
  list_transform(
    options, lambda option, place: {name: first_options[place].name, choices: [nullif(option.value, 'Default Title')]}
  ) as options,
  greatest(price, compare_at) as list_price, price as sales_price,
  null::timestamptz as sale_from, null::timestamptz as sale_to,
  if(tracker is null, nullif(stock, 0), stock) as stock, false as is_listed, []::text[] as also_in
from variants
